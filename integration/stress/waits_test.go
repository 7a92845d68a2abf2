package stress

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/integration/rig"
)

// In these tests the slow thing stays blocked until the others have returned. If one of them waited for it, the test would never end.

// failIfStuck turns that into a failure, by releasing the slow thing after a minute.
func failIfStuck(t *testing.T, release func()) {
	timer := time.AfterFunc(time.Minute, func() {
		t.Error("a call waited for what was blocked")
		release()
	})
	t.Cleanup(func() { timer.Stop() })
}

func spillAs(b *rig.Box, subject string, args ...string) (pointer string) {
	b.T.Helper()
	return rig.JSON[api.Result](b, "run", slices.Concat([]string{"--subject", subject}, args, []string{"-c", "seq 9000"})...).StdoutArtifact
}

func TestReadsDoNotWaitForASync(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	syncs := b.ServeWithSlowSyncs()
	b.Mount()
	c, log := b.Client(), spillAs(b, "ann")
	b.Must("log", "list") // or `log read` would first adopt the run's end, which is a write
	old, err := save(b, c, "ann", "plan", 5000)
	rig.Check(t, err)

	reached, release := syncs.HoldNext()
	release = sync.OnceFunc(release)
	defer release()
	failIfStuck(t, release)
	updated := make(chan error, 1)
	go func() {
		_, err := save(b, b.Client(), "ann", "plan", 9000)
		updated <- err
	}()
	<-reached
	want := string(payload("plan", 5000))
	if got := rig.Call(b, c, api.GetArtifact, api.Get{ID: old.ID}); string(got.Content) != want || b.Read(old.Path) != want {
		t.Error("a read saw a write that is not on disk")
	}
	wantText(t, b.Read(log), "\n9000\n")
	wantText(t, b.Must("log", "read", log), "1\n")
	wantText(t, b.Must("audit"), "artifact.put")
	if len(updated) > 0 {
		t.Fatal("the sync was not held, which proves nothing")
	}
	release()
	rig.Check(t, <-updated)
}

func threadCount(t *testing.T, b *rig.Box) int {
	return number(t, b.Read(fmt.Sprintf("/proc/%d/status", b.Status().PID)), "Threads:")
}

func TestHungSpillDirHoldsUpNobody(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	disk := b.NewDisk()
	erased, deleted := spillAs(b, "ann", "--spill-dir", disk.Dir), spillAs(b, "bob", "--spill-dir", disk.Dir+"/sub")
	b.Must("log", "list")
	b.Must("stop")
	// No daemon hears of these two before the disk hangs.
	alone := b.With("SPILLWAY_NO_AUTOSTART=1")
	unseen, kept := spillAs(alone, "ann", "--spill-dir", disk.Dir), spillAs(alone, "cat", "--spill-dir", disk.Dir)

	disk.Hang()
	failIfStuck(t, disk.Return)
	b.Serve()
	c := b.Client()
	othersGoOn := func() {
		t.Helper()
		put, err := save(b, c, "dan", "plan", 10)
		rig.Check(t, err)
		rig.Call(b, c, api.DeleteArtifact, api.Delete{ID: put.ID, ExpectedVersion: put.Version})
		b.Must("log", "delete", spillAs(b, "dan"))
		spillAs(b, "dan", "--spill-dir", "sound")
		if e := rig.JSON[api.ErasureReply](b, "erase", "--subject", "dan"); !e.Clean || e.Deleted[api.LogSection] != 1 {
			t.Errorf("another subject's erasure: %+v", e)
		}
		b.Must("history")
		if reply := b.HTTP("GET", "/ready", ""); reply.Status != 200 {
			t.Errorf("health: %+v", reply)
		}
	}
	othersGoOn()

	var needDisk sync.WaitGroup
	needDisk.Go(func() {
		spilled, err := c.Spill(t.Context(), strings.NewReader(strings.Repeat("line\n", 9000)), url.Values{"spill_dir": {disk.Dir}})
		if err != nil || spilled.Artifact == "" || strings.HasPrefix(spilled.Artifact, disk.Dir) {
			t.Errorf("a spill to the hung disk is saved in %q: %v", spilled.Artifact, err)
		}
	})
	needDisk.Go(func() {
		if out := b.Run("log", "delete", deleted); out.Status == 0 || !strings.Contains(out.Stderr, deleted+" could not be removed (its disk does not answer)") {
			t.Errorf("a delete on the hung disk: %+v", out)
		}
	})
	if _, err := client.Call(t.Context(), c, api.ReadLog, api.Read{LogRef: api.LogRef{Log: erased}}); !errors.Is(err, api.Unavailable) {
		t.Errorf("a read of the hung disk: %v", err)
	}
	needDisk.Wait()
	threads := threadCount(t, b)
	const erasures = 30
	for range erasures {
		e := rig.Call(b, c, api.Erase, api.Erasure{Selector: api.Selector{Subject: "ann"}})
		if e.Clean || e.Residual[api.LogSection] != 2 || !slices.Contains(e.ResidualPaths, erased) || !slices.Contains(e.ResidualPaths, unseen) {
			t.Fatalf("an erasure on the hung disk: %+v", e)
		}
	}
	if now := threadCount(t, b); now > threads+erasures/2 {
		t.Errorf("threads went from %d to %d", threads, now)
	}
	othersGoOn()
	b.Must("stop")
	if mounts := b.Mounts(); len(mounts) != 1 {
		t.Errorf("the daemon had to be killed, and left its mount: %v", mounts)
	}
	b.Serve()

	disk.Return()
	rig.Eventually(t, "only the log that nobody removed is left", func() bool {
		sub, _ := os.ReadDir(disk.Backing + "/sub")
		logs, _ := filepath.Glob(disk.Backing + "/*.txt")
		return len(sub) == 0 && len(logs) == 1 && filepath.Base(logs[0]) == filepath.Base(kept)
	})
	if e := rig.JSON[api.ErasureReply](b, "erase", "--subject", "ann"); !e.Clean {
		t.Errorf("once the disk is back: %+v", e)
	}
	rig.Eventually(t, "that one is in the index", func() bool { return strings.Contains(b.Run("log", "read", kept).Stdout, "1\n") })
}
