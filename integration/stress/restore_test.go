package stress

import (
	"os"
	"strings"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

func TestPowerCutJustAfterRestore(t *testing.T) {
	m := newMachine(t)
	m.Must("restore", rig.Root(t)+"/integration/testdata/format1-backup.tar")
	m.cutPower()
	m.reboot()
	if got := m.Must("artifact", "get", "ann/state/plan") + m.Must("log", "read", "last"); got != "secondone\nFAIL: two\n" {
		t.Fatalf("after the cut it has %q", got)
	}
}

// TestInterruptedReplace stops `restore --replace` by kill -9 and by a power cut in turn. Either store may then stand, but whole.
func TestInterruptedReplace(t *testing.T) {
	m := newMachine(t)
	m.Serve("--no-mount")
	put := func(subject, content string) {
		if out := m.Pipe(strings.NewReader(content), "artifact", "put", "--subject", subject, "--name", "plan"); out.Status != 0 {
			t.Fatal(out.Stderr)
		}
	}
	put("ann", "backed up")
	put("bob", "erased")
	log := rig.JSON[api.Result](m.Box, "run", "--", "seq", "9000").StdoutArtifact
	logText := m.Read(log)
	revoked := rig.JSON[api.Issued](m.Box, "credential issue")
	m.Must("backup", "--logs", "backup.tar")
	m.Must("erase", "--subject", "bob")
	m.Must("credential", "revoke", revoked.ID)
	m.Must("stop")
	began := time.Now()
	m.Must("restore", "--replace", "backup.tar")
	whole := time.Since(began)

	m.Serve("--no-mount")
	random, outcomes := randomFor(0), map[string]int{}
	for trial := range sized(8, 200) {
		put("ann", "changed since")
		m.Must("stop")
		restore := m.Command("restore", "--replace", "backup.tar")
		rig.Check(t, restore.Start())
		ended := make(chan error, 1)
		go func() { ended <- restore.Wait() }()
		committed := func() bool { _, err := os.Lstat(m.Data.Path(".spillway-restored")); return err == nil }
		// Half are stopped at any moment, and half in the short time in which the stores change places.
		if trial%4 < 2 {
			time.Sleep(time.Duration(random.Int64N(int64(whole))))
		} else {
			for len(ended) == 0 && !committed() {
				time.Sleep(50 * time.Microsecond)
			}
			time.Sleep(time.Duration(random.Int64N(int64(whole / 10))))
		}
		finished := len(ended) > 0
		if trial%2 == 0 {
			_ = restore.Process.Kill() // it may have finished
		} else {
			m.cutPower()
		}
		// After a cut it is left to end by itself, so it must not hang on a dead disk.
		rig.Eventually(t, "the restore has ended", func() bool { return len(ended) > 0 })
		if err := <-ended; finished && err != nil {
			t.Fatal(err)
		}
		if trial%2 == 1 {
			m.reboot()
		}
		if committed() {
			outcomes["finished by the next start"]++
		}

		m.Serve("--no-mount")
		plan := m.Must("artifact", "get", "ann/file/plan")
		if outcomes[plan]++; plan != "backed up" && (finished || plan != "changed since") {
			t.Fatalf("trial %d: the plan is %q", trial, plan)
		}
		left := m.Shell("ls -d " + m.Data.Path(".spillway-restor*")).Stdout
		if m.Run("artifact", "get", "bob/file/plan").Status == 0 || m.Post(revoked.Token, "/v1/status", "{}").Status != 401 ||
			m.Read(log) != logText || len(m.Status().Damage) > 0 || left != "" {
			t.Fatalf("trial %d: the store is not whole, or has undone something: %s%s", trial, m.Must("status"), left)
		}
	}
	t.Logf("outcomes: %v", outcomes)
}

func TestRestoreWithTheLogsOnAnotherDisk(t *testing.T) {
	m := newMachine(t)
	if out := m.Shell("mkdir -p logs " + string(m.Data) + " && ln -s $PWD/logs " + m.Data.LogRoot()); out.Status != 0 {
		t.Fatal(out.Stderr)
	}
	m.Must("restore", rig.Root(t)+"/integration/testdata/format1-backup.tar")
	if got := m.Read(m.Path("work/logs/default/stdout_fixture1.txt")); got != m.Must("log", "read", "last") || got == "" {
		t.Fatalf("the log holds %q", got)
	}
}
