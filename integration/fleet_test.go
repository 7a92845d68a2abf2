package integration

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/integration/rig"
	"spillway/integration/servers"
)

// twoHosts starts a fleet whose hosts are called a and b.
func twoHosts(t *testing.T) (f *rig.Fleet, a, b rig.Host) {
	t.Parallel()
	f = rig.NewFleet(t)
	return f, f.Host("a"), f.Host("b")
}

func ownerOf(h rig.Host) caller { return caller{h.Box, h.T.(*testing.T), h.Token()} }

// seenFrom returns the path that another host's pointer or artifact has in this host's mount.
func seenFrom(h rig.Host, path string) string {
	_, below, _ := strings.Cut(path, "/fs/")
	return filepath.Join(h.Mount(), below)
}

// hostsAndCommands returns a history as "HOST: COMMAND".
func hostsAndCommands(b *rig.Box, flags ...string) (lines []string) {
	for _, run := range rig.JSON[api.RunList](b, "history", flags...).Runs {
		lines = append(lines, run.Host+": "+run.Command)
	}
	return lines
}

func TestFleetPageRuns(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	b := f.Box("unnamed")
	t.Cleanup(func() { b.Shell("for host in ~/a ~/b; do spillway stop --data-dir $host; done") })
	checkTranscript(t, b, "fleet")
	left := [4]int{f.Database.Count("spillway.artifacts"), f.Database.Count("spillway.runs"), f.Database.Count("spillway.logs"), len(f.Objects())}
	equal(t, "artifacts, runs, logs and objects left", left, [4]int{})
}

func TestFleetSharesArtifactsProjectsAndCredentials(t *testing.T) {
	_, a, b := twoHosts(t)
	create := newArtifact()
	put := ownerOf(a).put(create)
	equal(t, "in the other's mount", b.Read(seenFrom(b, put.Path)), "\x01\x02\x03")
	equal(t, "a retry at the other", ownerOf(b).put(create).Replayed, true)
	ownerOf(b).put(create, fields{"expected_version": put.Version, "content": "BA==", "name": "moved"})
	equal(t, "after its update", a.Shell("cd "+a.Mount()+"; grep -rc '' .; cat ann/state/moved").Stdout, "./ann/state/moved:1\n\x04")
	b.Must("artifact", "delete", put.ID)
	equal(t, "after its delete", a.Shell("ls -A "+a.Mount()+"; ls "+a.Mount()+"/ann").Status, 2)
	refused(t, ownerOf(a).send("artifacts/put", create), 409, api.ArtifactConflict, "single-use")

	a.Must("project", "create", "team")
	issued := rig.JSON[api.Issued](a.Box, "credential issue", "--project", "team")
	guest := caller{b.Box, t, issued.Token}
	equal(t, "its author", guest.put(newArtifact()).AuthoredBy, issued.ID)
	equal(t, "another host's owner", b.Post(a.Token(), "/v1/artifacts/list", "{}").Status, 401)
	a.Must("credential", "revoke", issued.ID)
	time.Sleep(time.Second) // the promise, which a slow machine only makes easier to keep
	refused(t, guest.send("artifacts/list"), 401, api.Unauthenticated)
	holds(t, b.Must("audit", "--project", "team"), "project.create", "credential.issue", "artifact.put", "credential.revoke")
}

func TestFleetSharesHistoryAndLogs(t *testing.T) {
	f, a, b := twoHosts(t)
	guest := a.With("SPILLWAY_TOKEN=" + strings.TrimSpace(a.Must("credential", "issue")))
	pointer := spillSequence(t, a.Box, "--session", "moving")
	b.Run("run", "-c", "seq 9001 | tail -1; exit 3")
	byGuest := spillSequence(t, guest, "--subject", "bob")
	for _, id := range []string{pointer, byGuest} {
		equal(t, "the length of "+id, len(filepath.Base(id)), len("stdout_.txt")+16)
	}
	a.Must("sync")
	b.Must("sync")

	all := []string{"a: seq 9000", "b: seq 9001 | tail -1; exit 3", "a: seq 9000"}
	for _, h := range []rig.Host{a, b} {
		equal(t, "the history", hostsAndCommands(h.Box), all)
		equal(t, "of one host", hostsAndCommands(h.Box, "--host", "b"), all[1:2])
		for _, filter := range [][]string{{"--failed"}, {"--session", "moving"}, {"--subject", "bob"}} {
			equal(t, filter[0], len(hostsAndCommands(h.Box, filter...)), 1)
		}
		var paged []string
		for run, err := range h.Client().Runs(t.Context(), api.RunQuery{Limit: 1, Since: 3600, Cwd: "/"}) {
			rig.Check(t, err)
			paged = append(paged, run.Host+": "+run.Command)
		}
		equal(t, "a run at a time", paged, all)
	}
	equal(t, "here", hostsAndCommands(b.Box, "--here"), all[1:2])
	holds(t, b.Must("log", "list", "--host", "a"), "HOST", " a  ", strings.TrimSuffix(filepath.Base(byGuest), ".txt"))
	holds(t, b.Must("stats", "--json"), `"hosts":[{"host":"a","commands":2,"failures":0,`, `{"host":"b","commands":1,"failures":1,`)
	holds(t, b.Must("stats", "--host", "b"), "commands  1", "HOST")

	equal(t, "in the mount", b.Read(seenFrom(b, pointer)), sequence(9000))
	equal(t, "by the other's pointer", b.Must("log", "read", pointer, "--tail", "1"), "9000\n")
	equal(t, "the session's last", b.Must("log", "read", "last", "--session", "moving", "--lines", "7"), "7\n")
	holds(t, b.Must("log", "grep", "^8999$", "--subject", "bob"), "8999:8999")
	equal(t, "the export", b.Shell("spillway export --subject bob --tar | tar xO --wildcards 'logs/*'").Stdout, sequence(9000))
	for _, key := range f.Objects() {
		if object := f.S3.Do(t, http.MethodGet, key, nil); bytes.Contains(object, []byte("8999")) || len(object) > len(sequence(9000))/2 {
			t.Errorf("%s is not compressed and encrypted: %d bytes", key, len(object))
		}
	}

	b.Must("log", "delete", pointer)
	rig.Eventually(t, "its file and its object are gone", func() bool {
		return !slices.Contains(a.Data.Logs("default").Names(), filepath.Base(pointer)) && len(f.Objects()) == 1
	})
	holds(t, a.Run("log", "read", pointer).Stderr, "no such log")
}

func TestFleetShipsWhatAJobLeavesLater(t *testing.T) {
	_, a, b := twoHosts(t)
	job := rig.JSON[api.Result](a.Box, "run", "-c", "(until [ -e go ]; do sleep .05; done; echo later) & echo now").JobID
	a.Must("sync")
	equal(t, "the run", len(hostsAndCommands(b.Box)), 1)
	a.Shell("touch go")
	rig.Eventually(t, "its later log is shipped", func() bool { return b.Run("log", "read", "later_"+job).Stdout == "later\n" })
}

func TestFleetWithoutABucketNamesTheHost(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	a, b := f.Host("a", "--bucket="), f.Host("b", "--bucket=")
	pointer, reader := spillSequence(t, a.Box), b.With("SPILLWAY_BUCKET=")
	a.With("SPILLWAY_BUCKET=").Must("sync")
	holds(t, reader.Must("log", "list"), "seq 9000")
	holds(t, reader.Run("log", "read", pointer).Stderr, "only on the host a")
	holds(t, reader.Run("log", "grep", "9").Stdout, "were not searched", " on a")
	holds(t, reader.Shell("cat "+seenFrom(b, pointer)).Stderr, "Object is remote")
	holds(t, reader.Shell("spillway export --subject local --tar | tar t").Stdout, ".txt.elsewhere")
	holds(t, reader.Must("doctor"), "warn  bucket")

	a.Must("stop")
	a.Serve()
	a.Must("sync")
	b.Must("stop")
	holds(t, b.Run("serve", "--bucket=").Stderr, "this fleet keeps its logs in "+f.BucketURL())
	equal(t, "once there is a bucket", b.Must("log", "read", pointer, "--tail", "1"), "9000\n")
}

func TestFleetHoldsLogsToOneTotalAndAge(t *testing.T) {
	f, a, b := twoHosts(t)
	b.Must("log", "limits", "--max-bytes", fmt.Sprint(3*len(sequence(9000))))
	var names []string
	for _, h := range []rig.Host{a, b, a, b, a} {
		names = append(names, filepath.Base(spillSequence(t, h.Box)))
		h.Must("sync")
	}
	holdOnly := func(want []string) func() bool {
		return func() bool {
			files := append(a.Data.Logs("default").Names(), b.Data.Logs("default").Names()...)
			return slices.Equal(slices.Sorted(slices.Values(files)), slices.Sorted(slices.Values(want))) && len(f.Objects()) == len(want)
		}
	}
	rig.Eventually(t, "the hosts and the bucket have the newest three", holdOnly(names[2:]))
	equal(t, "the usage", a.Status().Project.Logs.UsedLogs, 3)

	ownerOf(a).put(newArtifact())
	f.Database.SetClock(fmt.Sprint("real_clock + ", (31 * 24 * time.Hour).Nanoseconds()))
	f.Database.Exec("UPDATE spillway.hosts SET seen = spillway.clock()")
	var sweeps sync.WaitGroup
	for _, h := range []rig.Host{a, b} {
		sweeps.Go(func() { h.Run("project", "retention", "default", "0") })
	}
	sweeps.Wait()
	rig.Eventually(t, "all has expired", holdOnly(nil))
	use := b.Status().Project
	equal(t, "what is left", [5]int64{use.Logs.UsedLogs, use.Logs.UsedBytes, use.Artifacts.UsedObjects, use.Artifacts.UsedBytes, int64(f.Database.Count("spillway.runs"))}, [5]int64{})
	equal(t, "counted once", servers.Column[int](f.Database, "SELECT sum(magnitude) FROM spillway.audit WHERE operation = 'retention.sweep'"), []int{4})
}

func TestFleetMountListsALargeFolder(t *testing.T) {
	_, a, b := twoHosts(t)
	const count = 1100
	ownerOf(a).limit(10, 10_000, count)
	c := a.Client()
	var puts sync.WaitGroup
	for i := range count {
		puts.Go(func() {
			id := fmt.Sprintf("00000000-0000-4000-8000-%012d", i)
			put := api.Put{ID: id, Subject: "ann", Kind: "file", Content: []byte{}}
			if i%2 == 0 {
				put.Subject = id
			}
			if _, err := client.Call(t.Context(), c, api.PutArtifact, put); err != nil {
				t.Error(err)
			}
		})
		if i%50 == 0 {
			puts.Wait()
		}
	}
	puts.Wait()
	spillSequence(t, b.Box, "--subject", "ann")
	equal(t, "distinct entries", b.Shell("cd "+b.Mount()+"; for dir in . ann ann/file; do ls $dir | uniq -u | wc -l; done").Stdout, "551\n2\n550\n")

	dir, err := os.Open(b.Mount() + "/ann/file")
	rig.Check(t, err)
	defer dir.Close()
	small := make([]byte, 200) // less than the kernel reads ahead, so that it asks for the same entries again
	var listed [2][]string
	for i := range listed {
		for n, _ := syscall.ReadDirent(int(dir.Fd()), small); n > 0; n, _ = syscall.ReadDirent(int(dir.Fd()), small) {
			_, _, listed[i] = syscall.ParseDirent(small[:n], -1, listed[i])
		}
		_, err = dir.Seek(0, 0)
		rig.Check(t, err)
	}
	equal(t, "read in small pieces, and again", [2]any{len(slices.Compact(listed[0])), listed[1]}, [2]any{550, listed[0]})
}
