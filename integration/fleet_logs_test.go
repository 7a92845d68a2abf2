package integration

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
	"spillway/integration/servers"
)

func TestFleetNamesADamagedObject(t *testing.T) {
	f, a, b := twoHosts(t)
	a.Must("stop")
	for name, harm := range map[string]func(key string, object []byte){
		"changed or cut": func(key string, object []byte) { f.S3.Do(t, http.MethodPut, key, object[:len(object)-1]) },
		"missing":        func(key string, _ []byte) { f.S3.Do(t, http.MethodDelete, key, nil) },
	} {
		a.Serve()
		before, pointer := f.Objects(), spillSequence(t, a.Box)
		id := strings.TrimSuffix(filepath.Base(pointer), ".txt")
		a.Must("stop") // or it would upload the log again
		key := slices.DeleteFunc(f.Objects(), func(key string) bool { return slices.Contains(before, key) })[0]
		object := f.S3.Do(t, http.MethodGet, key, nil)
		harm(key, object)
		holds(t, b.Run("log", "read", pointer).Stderr, "log "+id+" is damaged", name)
		holds(t, b.Shell("cat "+seenFrom(b, pointer)).Stderr, "Input/output error")
		equal(t, "in the status", b.Status().DamagedLogs, map[string][]string{"default": {id}})
		holds(t, b.Must("log", "list"), "damaged")
		f.S3.Do(t, http.MethodPut, key, object)
		equal(t, "put right", [2]any{b.Read(seenFrom(b, pointer)), len(b.Status().DamagedLogs)}, [2]any{sequence(9000), 0})
	}
}

func TestFleetUploadsADamagedObjectAgain(t *testing.T) {
	f, a, b := twoHosts(t)
	pointer := spillSequence(t, a.Box)
	a.Must("sync")
	f.S3.Do(t, http.MethodPut, f.Objects()[0], []byte("changed"))
	holds(t, b.Run("log", "read", pointer).Stderr, "is damaged")
	a.Must("sync")
	equal(t, "the log, and the damaged ones", [2]any{b.Read(seenFrom(b, pointer)), len(b.Status().DamagedLogs)}, [2]any{sequence(9000), 0})
	rig.Eventually(t, "the changed object is gone", func() bool { return len(f.Objects()) == 1 })
}

func TestFleetsCopyStandsInForAHostsOwnFile(t *testing.T) {
	t.Parallel()
	a := rig.NewFleet(t).Host("a")
	change := func(path string) error {
		return os.WriteFile(path, []byte(strings.ReplaceAll(sequence(9000), "9", "8")), 0)
	}
	for name, harm := range map[string]func(path string) error{
		"cut":     func(path string) error { return os.Truncate(path, 10) },
		"changed": change,
		"removed": os.Remove,
	} {
		pointer := spillSequence(t, a.Box)
		a.Must("sync")
		rig.Check(t, harm(a.Data.Logs("default").Path(filepath.Base(pointer))))
		equal(t, name, a.Must("log", "grep", "^9000$", pointer)+a.Must("log", "read", pointer, "--tail", "1"), "9000:9000\n9000\n")
		if name != "changed" { // a mount compares no checksum
			equal(t, name+", in the mount", a.Read(pointer), sequence(9000))
		}
	}
	lacks(t, a.Run("backup", "--logs", "all.tar").Stderr, "leaves out")
	pointer, gone := spillSequence(t, a.Box, "--subject", "ann"), spillSequence(t, a.Box, "--subject", "bob")
	a.Must("sync")
	a.ToBucket.Down()
	rig.Check(t, os.Remove(a.Data.Logs("default").Path(filepath.Base(gone))))
	holds(t, a.Run("log", "read", gone).Stderr, "bucket")
	holds(t, a.Run("log", "grep", "8", "--subject", "bob").Stdout, "not searched")
	rig.Check(t, change(a.Data.Logs("default").Path(filepath.Base(pointer))))
	holds(t, a.Run("log", "grep", "8", "--subject", "ann").Stdout, "is damaged, and was not searched")
}

func TestFleetsDeleteReachesEveryHostWithTheFile(t *testing.T) {
	t.Parallel()
	f, alone := rig.NewFleet(t), rig.New(t)
	a, b := f.Host("a"), alone.With(f.Env()...)
	pointer := spillSequence(t, a.Box)
	a.Must("backup", "--logs", alone.Path("work", "fleet.tar"))
	alone.Must("restore", "fleet.tar")
	b.Must("sync")
	f.Host("c").Must("log", "delete", pointer)
	rig.Eventually(t, "neither has it", func() bool { return a.Run("log", "read", pointer).Status+b.Run("log", "read", pointer).Status == 2 })
}

func TestFleetsCacheLeavesASmallDiskToItsHost(t *testing.T) {
	t.Parallel()
	rig.NeedRoot(t)
	f := rig.NewFleet(t)
	a, box := f.Host("a"), f.Box("b")
	if out := box.Shell("mkdir disk && mount -t tmpfs -o size=200m,mode=700 tmpfs disk"); out.Status != 0 {
		t.Fatal(out.Stderr)
	}
	b := box.With("SPILLWAY_DATA_DIR="+box.Path("work", "disk", "data"), "SPILLWAY_MIN_FREE=120MB")
	t.Cleanup(func() { b.Run("stop"); box.Shell("umount -l disk") })
	const logs, build = 12, "yes 0123456789012345678901234567890123456789 | head -c 8000000; echo; echo needle"
	for range logs {
		a.Must("run", "-c", build)
	}
	a.Must("sync")
	equal(t, "matches in logs that do not all fit", strings.Count(b.Must("log", "grep", "^needle"), "needle"), logs)
	b.Must("run", "-c", build)
	equal(t, "bytes missing from its own next log", rig.JSON[api.LogList](b, "log list", "--host", "b").Logs[0].Dropped, 0)
}

func TestFleetsMountWaitsForASilentBucketOnce(t *testing.T) {
	_, a, b := twoHosts(t)
	for range 3 {
		spillSequence(t, a.Box)
	}
	a.Must("sync")
	var requests atomic.Int64
	b.ToBucket.Intercept(func(sent []byte) servers.Fault {
		if strings.HasPrefix(string(sent), "GET ") && strings.Contains(string(sent), "/logs/") {
			requests.Add(1)
		}
		return servers.StallAfter
	})
	failures := strings.Count(b.Shell("grep -r x "+b.Mount()).Stderr, "Input/output error")
	equal(t, "logs that failed, and requests for them", [2]int{failures, int(requests.Load())}, [2]int{3, 1})
}

func TestFleetsMountCanBeArchived(t *testing.T) {
	_, a, b := twoHosts(t)
	ownerOf(a).put(newArtifact())
	out := b.Shell("tar c -C " + b.Mount() + " ann | tar t")
	equal(t, "tar's list and its complaints", out.Stdout+out.Stderr, "ann/\nann/state/\nann/state/plan\n")
}

func TestFleetsLastLogSaysWhereItIsFrom(t *testing.T) {
	_, a, b := twoHosts(t)
	notice := func(h rig.Host, session string) string {
		return h.Run("log", "read", "last", "--session", session, "--tail", "1").Stderr
	}
	spillSequence(t, a.Box, "--session", "s")
	a.Must("sync")
	equal(t, "on its own host", notice(a, "s"), "")
	equal(t, "on another", notice(b, "s"), "[spillway: the last log is one of the host \"a\"; this one is from \"seq 9000\"]\n")
	b.Must("run", "--session", "s", "--", "true")
	holds(t, notice(b, "s")+"|"+notice(b, ""), "a later command has no log", `|[spillway: the last log is one of the host "a"`)
	b.Must("sync")
	holds(t, notice(a, "s"), "a later command has no log")

	job := rig.JSON[api.Result](b.Box, "run", "--session", "s", "--wait", "0", "-c", "sleep .1; seq 9000").JobID
	b.Must("job", "wait", job)
	b.Must("sync")
	a.Must("run", "--session", "s", "--", "true")
	holds(t, notice(a, "s"), "the session's latest log is stdout_"+job+`, on the host "b"`)
	holds(t, a.Run("job", "wait", job).Stderr, `it has ended on the host "b"`)
}
