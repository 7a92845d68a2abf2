package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

// TestFormat1OpensWhole reads a frozen data directory. It was written with the clock set to 2200, so nothing in it expires.
func TestFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	rig.Check(t, os.CopyFS(string(b.Data), os.DirFS("testdata/format1")))
	b.With("SPILLWAY_TOKEN=the-owner").Serve("--mount", b.Path("default"), "--mount", "team="+b.Path("team"))
	b.Mount()
	id := func(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }
	equal(t, "damage", b.Status().Damage, nil)
	equal(t, "the mount", walk(t, b.Path("default")), map[string]string{
		b.Path("default/ann/state/plan"):              "second",
		b.Path("default/ann/state/plan~00000000"):     "",
		b.Path("default/a%2Fb/file", id(3)):           strings.Repeat("\xff\x00", 1000),
		b.Path("default/ann/log/stdout_fixture1.txt"): "one\nFAIL: two\n",
	})
	equal(t, "the other project", walk(t, b.Path("team")), map[string]string{b.Path("team/bob/file/notes.md"): "the team's"})
	holds(t, b.Must("log", "list", "--json"), `"command":"make test","cwd":"/src","started_at":"2200-01-02T03:04:11Z","duration":1,"running":false,"exit_code":2`)
	holds(t, b.Must("history", "--json"), `{"runs":[{"id":"fixture1",`, `"failed":true,"bytes_printed":14,`)
	equal(t, "the log's checksum", b.Must("log", "grep", "FAIL", "last"), "2:FAIL: two\n")

	owner := caller{b, t, "the-owner"}
	create := fields{"id": id(1), "data_subject_id": "ann", "kind": "state", "name": "plan", "content": "Zmlyc3Q="}
	equal(t, "a retry of a create", owner.put(create).Replayed, true)
	update := fields{"expected_version": "60144ab7-47f7-4b76-929f-15602eb71228", "content": "c2Vjb25k"}
	equal(t, "a retry of an update", owner.put(create, update).Replayed, true)
	refused(t, owner.send("artifacts/put", create, fields{"id": id(4)}), 409, api.ArtifactConflict)

	team := decoded[api.Status](t, b.Post("the-agent", "/v1/status", "{}")).Project
	equal(t, "settings", fmt.Sprint(team.ProjectSettings, team.Artifacts, team.Logs), "{team 9} {{5000 60000 70 800} 10 1} {{2000 3000 40} 0 0}")
	refused(t, b.Post("the-revoked", "/v1/status", "{}"), 401, api.Unauthenticated)
	equal(t, "audit entries", len(rig.JSON[api.AuditPage](b, "audit").Entries), 8)
}

func TestFormat1BackupOpensWhole(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	holds(t, b.Must("restore", rig.Root(t)+"/integration/testdata/format1-backup.tar"), "artifacts 4, logs 1, runs 1")
	equal(t, "the log", b.Must("log", "read", "last"), "one\nFAIL: two\n")
	equal(t, "an artifact", b.Must("artifact", "get", "ann/state/plan"), "second")
	holds(t, b.Must("history", "--failed"), "fixture1  exit 2", "/src", "make test")
	equal(t, "damage", b.Status().Damage, nil)
}

// TestFormat1SideRecordsAreAdopted plays two supervisors of format 1, with the very lines that they wrote.
// One has ended, and the other's job is still running.
func TestFormat1SideRecordsAreAdopted(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	rig.Check(t, os.CopyFS(string(b.Data), os.DirFS("testdata/format1")))
	logs, now := b.Data.Logs("default"), time.Now().UTC().Format(time.RFC3339Nano)
	rig.Check(t, logs.Make())
	write := func(name, output, news string) (side *os.File) {
		rig.Check(t, os.WriteFile(logs.Path(name), []byte(output), 0o600))
		side, err := os.OpenFile(logs.Path(".pending/"+name+".json"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		rig.Check(t, err)
		rig.Check(t, unix.FcntlFlock(side.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
		fmt.Fprintf(side, `{"subject":"local","command":"make","cwd":"/src","started":%q,"budget":1}`+"\n%s\n", now, news)
		return side
	}
	end := func(code int, checksum uint32) string {
		return fmt.Sprintf(`{"end":{"time":%q,"exit_code":%d,"checksum":%d}}`, now, code, checksum)
	}
	write("stdout_finished.txt", "out\n", end(2, 747468487)).Close()
	write("stderr_finished.txt", "err\n", end(2, 2022769659)).Close()
	write("later_leftover.txt", "out\n", end(0, 747468487)).Close()
	job := write("stdout_running1.txt", "out\n", `{"job":true,"shown":2}`)

	runs := history(b, "--subject", "local")
	equal(t, "the runs", fmt.Sprint(len(runs), runs[0].Outcome(), runs[1].Outcome(), len(runs[1].Logs)), fmt.Sprint(2, "running", "exit 2", 2))
	equal(t, "a later log, which is no run of its own", b.Must("log", "read", "later_leftover"), "out\n")
	equal(t, "a log", b.Must("log", "read", "stderr_finished"), "err\n")
	equal(t, "the job's new output", b.Must("job", "wait", "running1", "--wait", "0"), "t\n")

	kill := b.Command("job", "kill", "running1")
	rig.Check(t, kill.Start())
	rig.Eventually(t, "it is asked to stop", func() bool { return strings.HasSuffix(b.Read(job.Name()), "\n\n") })
	fmt.Fprintln(job, end(-15, 747468487))
	job.Close()
	rig.Check(t, kill.Wait())
	equal(t, "the job", history(b, "--subject", "local")[0].Outcome(), "killed")
	equal(t, "side records", len(logs.Pending()), 0)
}

// TestFormat2OpensWhole reads a frozen data directory and its backup, which were also written in 2200.
// The directory has one more run than the backup, in a side record that no daemon has adopted.
func TestFormat2OpensWhole(t *testing.T) {
	t.Parallel()
	runs := []string{`(printf "error: three\nfour\n"; exit 1) 2>&1 | tail -1`, `printf "one\nFAIL: two\n"; exit 2`, "true", "echo deleted"}
	check := func(b *rig.Box) {
		equal(t, "damage", b.Status().Damage, nil)
		equal(t, "an artifact", b.Must("artifact", "get", "plan", "--subject", "ann"), "second")
		equal(t, "the other project's", b.Must("artifact", "get", "notes.md", "--subject", "bob", "--project", "team"), "the team's")
		equal(t, "a session's log", b.Must("log", "read", "last", "--session", "two"), "one\nFAIL: two\n")
		holds(t, b.Must("log", "grep", "three", "stage1_tnv767ry"), "1:error: three\n")
		holds(t, b.Must("history", "--failed"), "hid exit 1", "exit 2")
		equal(t, "revoked credentials", strings.Count(b.Must("credential", "list", "--project", "team", "--json"), "revoked_at"), 1)
		holds(t, b.Must("audit"), "erase", "log.delete")
	}
	b := rig.New(t)
	rig.Check(t, os.CopyFS(string(b.Data), os.DirFS("testdata/format2")))
	equal(t, "the history", commands(history(b)), append([]string{"echo waiting"}, runs...))
	equal(t, "the adopted log", b.Must("log", "read", "last"), "waiting\n")
	check(b)

	b = rig.New(t)
	b.Must("restore", rig.Root(t)+"/integration/testdata/format2-backup.tar")
	equal(t, "the backup's history", commands(history(b)), runs)
	check(b)
}
