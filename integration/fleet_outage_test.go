package integration

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
	"spillway/integration/servers"
)

func awaitContact(h rig.Host, want bool) {
	h.T.Helper()
	rig.Eventually(h.T, fmt.Sprint("contact is ", want), func() bool { return (h.HTTP("GET", "/ready", "").Status == 200) == want })
}

func TestFleetHostWorksWithBothServersOut(t *testing.T) {
	for name, fail := range map[string]func(*servers.Proxy){"down": (*servers.Proxy).Down, "stalled": (*servers.Proxy).Stall} {
		t.Run(name, func(t *testing.T) {
			_, a, b := twoHosts(t)
			guest := a.With("SPILLWAY_TOKEN=" + strings.TrimSpace(a.Must("credential", "issue")))
			theirs, artifact := seenFrom(a, spillSequence(t, b.Box)), ownerOf(a).put(newArtifact())
			b.Must("sync")
			equal(t, "before", a.Read(theirs)+a.Read(artifact.Path), sequence(9000)+"\x01\x02\x03")

			fail(a.ToDatabase)
			fail(a.ToBucket)
			own := spillSequence(t, a.Box)
			holds(t, own, "/fs/local/log/")
			refused(t, ownerOf(a).send("artifacts/put", newArtifact()), 503, api.Unavailable, "the database at "+a.ToDatabase.Address)
			awaitContact(a, false)
			for _, path := range []string{theirs, artifact.Path} {
				holds(t, a.Shell("cat "+path).Stderr, "Input/output error")
			}
			spillSequence(t, guest)

			a.Crash()
			a.Serve()
			equal(t, "its own log, after a start", a.Read(own), sequence(9000))
			listing := a.Shell("ls " + a.Mount() + "/local/log")
			equal(t, "a listing has its own, and says that there may be more", [2]int{strings.Count(listing.Stdout, "\n"), listing.Status}, [2]int{1, 2})
			holds(t, a.Run("history").Stderr, "is unavailable", "`--host a`")
			equal(t, "its own history", hostsAndCommands(a.Box, "--host", "a"), []string{"a: seq 9000"})
			holds(t, a.Must("log", "grep", "^9000$"), "9000:9000", "other hosts' logs were not searched")
			holds(t, a.Must("metrics"), "spillway_database_up 0", "spillway_bucket_up 0", "spillway_unshipped_runs 1", "spillway_unshipped_bytes 43893")
			holds(t, a.Run("sync", "--timeout", "700ms").Stderr, "not all was shipped")
			if name == "down" {
				holds(t, guest.Run("job", "wait", "last").Stderr, "is unavailable")
				holds(t, a.Must("status"), "artifacts  unknown", "the bucket s3://", "unshipped  runs 1, logs 1")
				holds(t, a.Run("doctor").Stdout, "FAIL  database", "FAIL  bucket", "warn  spill")
			}

			a.ToDatabase.Mend()
			a.ToBucket.Mend()
			rig.Eventually(t, "it ships by itself", func() bool { return len(hostsAndCommands(b.Box, "--host", "a")) == 1 })
			guest.Must("sync")
			equal(t, "with the guest's", len(hostsAndCommands(b.Box, "--host", "a")), 2)
			equal(t, "on the other host", b.Read(seenFrom(b, own)), sequence(9000))
			holds(t, a.Must("doctor"), "ok  database", "ok  bucket", "2, of which 2 running")
		})
	}
}

func TestFleetShipsSmallRunsWhileTheBucketIsSilent(t *testing.T) {
	_, a, b := twoHosts(t)
	a.Must("log", "limits", "--max-bytes", fmt.Sprint(2*len(sequence(9000))))
	a.ToBucket.Stall()
	first, second := spillSequence(t, a.Box), spillSequence(t, a.Box)
	spillSequence(t, a.Box)
	a.Must("run", "--", "true")
	rig.Eventually(t, "the runs with no log are shipped", func() bool { return len(hostsAndCommands(b.Box)) == 2 })
	holds(t, a.Must("metrics"), "spillway_logs_lost_unshipped_total 1", "spillway_unshipped_logs 2")
	a.ToBucket.Cut()
	a.ToBucket.Mend()
	a.Must("sync")
	a.Must("stop")
	equal(t, "the oldest log went first", [2]any{b.Run("log", "read", first).Status, b.Read(seenFrom(b, second))}, [2]any{1, sequence(9000)})
	holds(t, b.Must("host", "list"), "a     stopped")
}

func TestFleetSurvivesALostAnswerToACommit(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	a := f.Host("a")
	// The commit that is meant is known by a field of the record that it brings.
	loseAnswer := func(field string) {
		done := false
		a.ToDatabase.Intercept(func(sent []byte) servers.Fault {
			if !done && bytes.Contains(sent, []byte(field)) && bytes.Contains(sent, []byte("COMMIT")) {
				done = true
				return servers.CutAfter
			}
			return servers.NoFault
		})
	}
	create := newArtifact()
	loseAnswer("create_digest")
	refused(t, ownerOf(a).send("artifacts/put", create), 503, api.Unavailable)
	equal(t, "the retry", ownerOf(a).put(create).Replayed, true)

	loseAnswer("checksum")
	spillSequence(t, a.Box)
	a.Must("sync")
	holds(t, a.Read(a.Path("serve.log")), "cannot ship")
	equal(t, "logs, their audit entries and their objects",
		[3]int{int(a.Status().Project.Logs.UsedLogs), f.Database.Count("spillway.audit WHERE operation = 'log.save'"), len(f.Objects())}, [3]int{1, 1, 1})
}

func TestFleetCollectsTheUploadOfADestroyedHost(t *testing.T) {
	f, a, b := twoHosts(t)
	a.ToBucket.Intercept(func(sent []byte) servers.Fault {
		if bytes.HasPrefix(sent, []byte("PUT ")) {
			a.ToDatabase.Stall()
		}
		return servers.NoFault
	})
	spillSequence(t, a.Box)
	rig.Eventually(t, "the object is uploaded", func() bool { return len(f.Objects()) == 1 })
	a.Destroy()
	a.ToDatabase.Down()
	b.Must("stop")
	f.Database.SetClock("real_clock + 600e9")
	b.Serve()
	rig.Eventually(t, "it is deleted", func() bool { return len(f.Objects()) == 0 && f.Database.Count("spillway.garbage") == 0 })
}

func TestFleetFailingUploadsLeaveFewRows(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	a := f.Host("a")
	var tries atomic.Int32
	a.ToBucket.Intercept(func(sent []byte) servers.Fault {
		if !bytes.HasPrefix(sent, []byte("PUT ")) {
			return servers.NoFault
		}
		tries.Add(1)
		return servers.CutAfter
	})
	spillSequence(t, a.Box)
	rig.Eventually(t, "it has tried for three rounds", func() bool { return tries.Load() >= 9 })
	equal(t, "rows of garbage", f.Database.Count("spillway.garbage"), 1)
	holds(t, a.Run("stop").Stderr, "runs that are not shipped stay on this host until the daemon is back: 1")
}

func TestFleetShipsPastALogThatWillNotOpen(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	a := rig.NewAs(t, syscall.Credential{Uid: rig.Nobody, Gid: rig.Nobody})
	a.Env = slices.Concat(a.Env, f.Env(), []string{"SPILLWAY_NO_MOUNT=1"})
	bucket := servers.NewProxy(t, f.S3.Address)
	bucket.Down()
	a.With(f.S3.Environment(bucket.Address)...).Serve()
	unreadable := spillSequence(t, a)
	rig.Eventually(t, "its run has ended", func() bool { return a.Status().Fleet.Unshipped.Logs == 1 })
	rig.Check(t, os.Chmod(unreadable, 0))
	spillSequence(t, a)
	bucket.Mend()
	rig.Eventually(t, "the other is shipped", func() bool { return f.Database.Count("spillway.logs") == 1 })
	rig.Eventually(t, "the status says why", func() bool { return strings.Contains(a.Status().Fleet.ShippingError, "permission denied") })
	equal(t, "what a guest is told", asGuest(a).Run("sync").Stderr, "spillway: this host has runs that cannot be shipped; `spillway status` tells its owner why\n")
	rig.Check(t, os.Chmod(unreadable, 0o600))
	a.Must("sync")
	equal(t, "objects, and garbage", [2]int{len(f.Objects()), f.Database.Count("spillway.garbage")}, [2]int{2, 0})
}

func TestFleetHostWithAnotherBucketDoesNoHarm(t *testing.T) {
	f, a, b := twoHosts(t)
	theirs := spillSequence(t, a.Box)
	a.Must("sync")
	for _, bucket := range []string{f.BucketURL() + "-other", ""} {
		b.Crash()
		b.ToDatabase.Down() // so that the start cannot refuse it
		b.Box = b.With("SPILLWAY_BUCKET=" + bucket)
		b.Serve()
		b.ToDatabase.Mend()
		awaitContact(b, true)
		spillSequence(t, b.Box)
		holds(t, b.Run("sync", "--timeout", "2s").Stderr, "this fleet keeps its logs in")
		equal(t, "a read, the logs, and the damaged ones",
			[3]int{b.Run("log", "read", theirs).Status, f.Database.Count("spillway.logs"), f.Database.Count("spillway.logs WHERE damaged")}, [3]int{1, 1, 0})
	}
}

func TestFleetErasureGivesUpOnAStalledConnection(t *testing.T) {
	t.Parallel()
	a := rig.NewFleet(t).Host("a")
	a.ToDatabase.Intercept(func(sent []byte) servers.Fault {
		if bytes.Contains(sent, []byte("DELETE FROM spillway.runs")) {
			return servers.StallAfter
		}
		return servers.NoFault
	})
	refused(t, ownerOf(a).send("erasures", fields{"data_subject_id": "ann"}), 503, api.Unavailable, "did not answer in time")
}
