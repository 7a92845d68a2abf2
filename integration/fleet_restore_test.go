package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

func TestFleetTakesAHostsBackupAndGivesItBack(t *testing.T) {
	t.Parallel()
	f, alone := rig.NewFleet(t), rig.New(t)
	alone.Serve()
	own, joined := caller{alone, t, alone.Token()}, alone.With(f.Env()...).With("SPILLWAY_HOST_NAME=a")
	own.limit(100, 1000, 10)
	artifact, deleted, pointer := own.put(newArtifact()), own.put(newArtifact()), spillSequence(t, alone)
	alone.Must("artifact", "delete", deleted.ID)
	alone.Must("project", "create", "team")
	token := strings.TrimSpace(alone.Must("credential", "issue", "--project", "team"))
	holds(t, joined.Run("artifact", "list").Stderr, "was started without one")
	alone.Must("backup", "--logs", "early.tar")
	artifact = own.put(newArtifact(), fields{"id": artifact.ID, "expected_version": artifact.Version, "content": "BA=="})
	alone.Must("backup", "--logs", "late.tar")
	alone.Must("stop")

	holds(t, joined.Run("serve").Stderr, "artifacts (1) or credentials (1) that the fleet lacks", "spillway restore")
	holds(t, joined.Shell("head -c 9000 early.tar | spillway restore").Stderr, "cut off")
	holds(t, joined.Must("restore", "early.tar"), "added to the fleet", "artifacts 1, logs 1, runs 1")
	holds(t, joined.Run("serve").Stderr, "artifacts (1) or credentials (0)")
	holds(t, joined.Must("restore", "late.tar"), "artifacts 1, logs 0, runs 0", "already there: artifacts 0, logs 1, runs 1")
	holds(t, joined.Must("restore", "early.tar"), "already there: artifacts 1, logs 1, runs 1")
	joined.Serve()
	joined.Must("sync")
	equal(t, "objects", len(f.Objects()), 1)

	b, back := f.Host("b"), rig.New(t)
	b.Must("backup", "--logs", back.Path("fleet.tar"))
	back.Must("restore", back.Path("fleet.tar"))
	back.Serve()
	for _, box := range []*rig.Box{joined, b.Box, back} {
		c := caller{box, t, box.Token()}
		got := decoded[api.GetReply](t, c.send("artifacts/get", fields{"id": artifact.ID}))
		equal(t, "its bytes", box.Read(got.Path), "\x04")
		got.Path = artifact.Path
		equal(t, "the artifact", got.Artifact, artifact.Artifact)
		refused(t, c.send("artifacts/put", newArtifact(), fields{"id": deleted.ID}), 409, api.ArtifactConflict)
		equal(t, "the log, the history and the token", [3]any{box.Must("log", "read", pointer, "--tail", "1"), hostsAndCommands(box), box.Post(token, "/v1/artifacts/list", "{}").Status},
			[3]any{"9000\n", []string{"a: seq 9000"}, 200})
		holds(t, box.Must("artifact", "limits")+box.Must("audit"), `"max_objects":10,`, `"used_objects":1`, "artifact.delete")
	}

	b.Must("erase", "--subject", "ann")
	b.Must("erase", "--subject", "local")
	holds(t, joined.Must("restore", "--data-dir", "scratch", "late.tar"), "artifacts 0, logs 0, runs 0", "left out as erased, deleted or expired: artifacts 1, logs 1, runs 1")
}

func TestFleetTakesAFormat1Backup(t *testing.T) {
	t.Parallel()
	b := rig.NewFleet(t).Box("a")
	backup := rig.Root(t) + "/integration/testdata/format1-backup.tar"
	alone := rig.JSON[map[string]any](rig.New(t), "restore", backup)
	moved := rig.JSON[map[string]any](b, "restore", backup)
	for _, section := range []string{"artifacts", "logs", "runs"} {
		added, gone := moved["added"].(fields)[section].(float64), moved["gone"].(fields)[section].(float64) // its artifacts expire one day
		equal[any](t, section, added+gone, alone[section])
	}
	holds(t, b.Must("restore", backup), "artifacts 0, logs 0, runs 0\nalready there")
}

func TestFleetRestoreKeepsErasuresAndEvictsNothing(t *testing.T) {
	t.Parallel()
	f, alone := rig.NewFleet(t), rig.New(t)
	runPrivate(alone)
	alone.Must("backup", "--logs", "before.tar")
	erase(alone)
	spillSequence(t, alone)
	alone.Must("backup", "--logs", "after.tar")
	a, mover := f.Host("a"), alone.With(f.Env()...).With("SPILLWAY_DATA_DIR="+alone.Path("scratch"))
	a.Must("log", "limits", "--max-bytes", "50000")
	kept := spillSequence(t, a.Box)
	a.Must("sync")

	holds(t, mover.Run("restore", "after.tar").Stderr, "over their total", "spillway log limits --project default --max-bytes", "safe to restore the same backup again")
	a.Must("log", "limits", "--max-bytes", "1MB")
	holds(t, mover.Must("restore", "after.tar"), "logs 1, runs 1", "keep the fleet's limits")
	holds(t, mover.Must("restore", "before.tar"), "left out as erased, deleted or expired: artifacts 0, logs 1, runs 1")
	equal(t, "the fleet's own log, and its count", [2]any{a.Read(kept), f.Database.Count("spillway.logs")}, [2]any{sequence(9000), 2})
}

func TestFleetRestoreDoesNotGoByClocksThatDiffer(t *testing.T) {
	t.Parallel()
	f, next, alone := rig.NewFleet(t), rig.NewFleet(t), rig.New(t)
	f.Host("first").Must("stop") // which has made the clock
	f.Database.SetClock(fmt.Sprint("real_clock + ", time.Hour.Nanoseconds()))
	a := f.Host("a")
	a.Must("host", "forget", "first")
	erase(a.Box)
	runPrivate(a.Box)
	create := newArtifact()
	first := ownerOf(a).put(create)
	a.Must("backup", "--logs", alone.Path("work", "fleet.tar"))

	mover, b := alone.With(next.Env()...), next.Host("b")
	holds(t, mover.Must("restore", "fleet.tar"), "artifacts 1, logs 1, runs 1")
	updated := ownerOf(b).put(create, fields{"expected_version": first.Version, "content": "BA=="})
	holds(t, mover.Must("restore", "fleet.tar"), "already there: artifacts 1, logs 1, runs 1")
	equal(t, "the update that came between the restores", b.Read(updated.Path), "\x04")
}

func TestFleetRevokesNothingWhenAHostMovesInAgain(t *testing.T) {
	t.Parallel()
	f, alone := rig.NewFleet(t), rig.New(t)
	issued, joined := rig.JSON[api.Issued](alone, "credential issue"), alone.With(f.Env()...)
	for _, backup := range []string{"first.tar", "second.tar"} {
		alone.Must("backup", backup)
		alone.Must("stop")
		joined.Must("restore", backup)
		joined.Must("start")
		equal(t, "the token after "+backup, alone.Post(issued.Token, string(api.ListArtifacts), "{}").Status, 200)
		joined.Must("stop")
		alone.Must("host", "leave")
	}
}

func TestFleetsErasureHoldsAgainstAStandbysBackup(t *testing.T) {
	t.Parallel()
	a, standby := rig.NewFleet(t).Host("a"), rig.NewFleet(t).Box("standby")
	runPrivate(a.Box)
	a.Must("backup", "--logs", standby.Path("before.tar"))
	erase(a.Box)
	a.Must("backup", "--logs", standby.Path("after.tar"))
	standby.Must("restore", standby.Path("before.tar"))
	standby.Must("restore", standby.Path("after.tar")) // now it has both the run and its erasure
	standby.Must("backup", "--logs", a.Path("back.tar"))
	holds(t, a.Must("restore", "--data-dir", "scratch", a.Path("back.tar")), "left out as erased, deleted or expired: artifacts 0, logs 1, runs 1")
}

func TestFleetTakesNothingThatAHostHasRemovedSinceItsBackup(t *testing.T) {
	t.Parallel()
	f, alone := rig.NewFleet(t), rig.New(t)
	alone.Serve()
	issued := rig.JSON[api.Issued](alone, "credential issue")
	caller{alone, t, alone.Token()}.put(newArtifact())
	runPrivate(alone)
	kept := spillSequence(t, alone)
	alone.Must("backup", "--logs", "nightly.tar")
	erase(alone)
	alone.Must("credential", "revoke", issued.ID)
	alone.Must("stop")

	said := alone.With(f.Env()...).Must("restore", "nightly.tar")
	holds(t, said, "artifacts 0, logs 1, runs 1", "left out as erased, deleted or expired: artifacts 1, logs 1, runs 1", "If an earlier restore")
	lacks(t, said, "may be back")
	b := f.Host("b")
	holds(t, b.Must("restore", "--data-dir", "scratch", alone.Path("work", "nightly.tar")), "artifacts 0, logs 0, runs 0\n")
	equal(t, "what the token gets, and another subject's log",
		[2]any{b.Post(issued.Token, string(api.ListArtifacts), "{}").Status, b.Must("log", "read", kept, "--tail", "1")}, [2]any{401, "9000\n"})

	// The host still knows of them once it is in a fleet.
	member := alone.With(rig.NewFleet(t).Env()...)
	member.Must("start")
	member.Must("stop")
	holds(t, member.Must("restore", "nightly.tar"), "left out as erased, deleted or expired: artifacts 1, logs 1, runs 1")

	// Another store's erasures say nothing about this backup.
	other := rig.New(t)
	erase(other)
	other.Must("stop")
	holds(t, other.With(rig.NewFleet(t).Env()...).Must("restore", alone.Path("work", "nightly.tar")), "artifacts 1, logs 2, runs 2", "may be back")
}

func TestFleetTakesArtifactsThatTheirHostOnceHandedToAnother(t *testing.T) {
	t.Parallel()
	next, alone := rig.NewFleet(t), rig.New(t)
	alone.Serve()
	alone.Must("backup", "early.tar")
	caller{alone, t, alone.Token()}.put(newArtifact())
	alone.Must("backup", "late.tar")
	alone.Must("stop")
	equal(t, "the first move", alone.With(rig.NewFleet(t).Env()...).Shell("spillway restore late.tar && spillway start && spillway stop").Status, 0)
	alone.Must("host", "leave")
	alone.Must("backup", "left.tar")
	alone.Must("stop")
	alone.With(next.Env()...).Must("restore", "left.tar")
	alone.With(next.Env()...).Must("restore", "early.tar")
	holds(t, alone.With(next.Env()...).Must("restore", "late.tar"), "artifacts 1, logs 0, runs 0")
	equal(t, "artifacts", next.Database.Count("spillway.artifacts"), 1)
}

func TestFleetsBackupDoesNotPassForThatOfAHostWhoseClockIsAhead(t *testing.T) {
	t.Parallel()
	f, alone := rig.NewFleet(t), rig.New(t)
	b := f.Host("b")
	f.Database.SetClock(fmt.Sprint("real_clock - ", time.Hour.Nanoseconds()))
	spillSequence(t, alone)
	alone.Must("backup", "host.tar")
	alone.Must("stop")
	member, issued := alone.With(f.Env()...), rig.JSON[api.Issued](b.Box, "credential issue")
	equal(t, "the status", member.Shell("spillway restore host.tar && spillway backup fleet.tar && spillway stop && spillway restore fleet.tar").Status, 0)
	equal(t, "revoked credentials", f.Database.Count("spillway.credentials WHERE revoked"), 0)
	equal(t, "what the token gets", b.Post(issued.Token, string(api.ListArtifacts), "{}").Status, 200)
}

func TestFleetTakesADeletedArtifactFromTheRightBackupAfterTheWrongOne(t *testing.T) {
	t.Parallel()
	alone := rig.New(t)
	alone.Serve()
	alone.Must("backup", "monday.tar")
	artifact := caller{alone, t, alone.Token()}.put(newArtifact())
	alone.Must("backup", "tuesday.tar")
	alone.Must("artifact", "delete", artifact.ID)
	alone.Must("stop")
	joined := alone.With(rig.NewFleet(t).Env()...)
	holds(t, joined.Must("restore", "--json", "monday.tar"), `"erasures_and_revocations_hold":true`)
	holds(t, strings.Split(joined.Must("restore", "tuesday.tar"), "\n")[0], "artifacts 1,")
}

func TestFleetRestoreSaysThatAnErasureDoesNotReachAnEarlierOne(t *testing.T) {
	t.Parallel()
	alone := rig.New(t)
	joined := alone.With(rig.NewFleet(t).Env()...)
	runPrivate(alone)
	alone.Must("backup", "--logs", "rehearsal.tar")
	joined.Must("restore", "--data-dir", "scratch", "rehearsal.tar")
	erase(alone)
	alone.Must("backup", "--logs", "move.tar")
	alone.Must("stop")
	holds(t, joined.Must("restore", "move.tar"), "If an earlier restore")
	holds(t, joined.Must("restore", "--json", "move.tar"), `"erasures_and_revocations_hold":false`)
}
