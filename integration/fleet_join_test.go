package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/integration/rig"
	"spillway/integration/servers"
)

func TestFleetIsJoinedFromInsideAWrappedCommand(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	const put = "echo 7 | spillway artifact put --name checkpoint"
	f.Box("pod").Must("run", "-c", put)
	equal(t, "artifacts in the fleet", f.Database.Count("spillway.artifacts"), 1)
	cannotStart := f.Box("other").With("SPILLWAY_NO_AUTOSTART=1")
	holds(t, cannotStart.Run("run", "-c", "unset SPILLWAY_NO_AUTOSTART; "+put).Stderr, "run `spillway start` outside it")
}

func TestFleetRefusesAHostWhoseOwnDataItWouldDestroy(t *testing.T) {
	t.Parallel()
	f, alone := rig.NewFleet(t), rig.New(t)
	a, joined := f.Host("a"), alone.With(f.Env()...)
	alone.Serve()
	own, sameID := caller{alone, t, alone.Token()}, newArtifact()
	own.put(sameID, fields{"data_subject_id": "bob"})
	own.put(newArtifact())
	spillSequence(t, alone, "--subject", "ann")
	alone.Must("stop")
	a.Must("artifact", "delete", ownerOf(a).put(sameID).ID)
	erase(a.Box)

	holds(t, joined.Run("serve").Stderr, "artifacts or runs (2) of subjects (1) that the fleet has erased")
	equal(t, "what it still had", erase(alone).Deleted, counts(1, 1, 1))
	alone.Must("stop")
	holds(t, joined.Run("serve").Stderr, "whose ids others have had in the fleet", sameID["id"].(string))
	alone.Must("artifact", "delete", sameID["id"].(string))
	alone.Must("stop")
	joined.Must("start")
}

func TestFleetRefusesAHostWhoseRunsNoDaemonHasAdopted(t *testing.T) {
	t.Parallel()
	f, alone := rig.NewFleet(t), rig.New(t)
	wrongPassword := strings.Replace(f.Database.URL(), servers.Password, "wrong", 1)
	holds(t, alone.With("SPILLWAY_DATABASE="+wrongPassword).Run("start").Stderr, "authentication failed") // which does not make it a member
	pointer := spillSequence(t, alone, "--spill-dir", "mine")
	f.Host("b").Must("erase", "--subject", "local")
	for range 2 {
		holds(t, alone.With(f.Env()...).Run("start").Stderr, "runs (1) of subjects (1) that the fleet has erased")
	}
	equal(t, "its log", alone.Read(pointer), sequence(9000))
}

func TestFleetHostStopsIfItLearnsLateThatItCannotJoin(t *testing.T) {
	t.Parallel()
	f, alone := rig.NewFleet(t), rig.New(t)
	pointer := spillSequence(t, alone)
	alone.Must("stop")
	f.Host("b").Must("erase", "--subject", "local")
	database := servers.NewProxy(t, f.Database.Server.Address)
	database.Down()
	daemon := alone.With(f.Env()...).With("SPILLWAY_DATABASE=" + f.Database.URLThrough(database.Address)).Serve()
	database.Mend()
	rig.Eventually(t, "it has stopped", func() bool { return !rig.Alive(daemon.Process.Pid) })
	holds(t, alone.Read(alone.Path("serve.log")), "joining would destroy them")
	equal(t, "its log", alone.Must("log", "read", pointer, "--tail", "1"), "9000\n")
	equal(t, "hosts that erasures wait for", f.Database.Count("spillway.hosts"), 1)
}

func TestFleetDatesAHostsEarlierRunsByItsOwnClock(t *testing.T) {
	t.Parallel()
	f, alone := rig.NewFleet(t), rig.New(t)
	b := f.Host("b")
	f.Database.SetClock(fmt.Sprint("real_clock - ", time.Hour.Nanoseconds()))
	runPrivate(alone)
	alone.Must("stop")
	bucket := servers.NewProxy(t, f.S3.Address)
	bucket.Down() // so that the run stays unshipped
	a := alone.With(f.Env()...).With(f.S3.Environment(bucket.Address)...)
	a.Serve()
	equal(t, "what is erased, and the files that hold it", [2]any{erase(a).Deleted, leftovers(a)}, [2]any{counts(0, 1, 1), ""})
	bucket.Mend()
	a.Must("sync")
	equal(t, "the other host's history", len(hostsAndCommands(b.Box)), 0)
}

func TestFleetsProjectTakesANewHostsFirstCommand(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	f.Host("a").Must("project", "create", "team")
	equal(t, "a known project", f.Box("pod").With("SPILLWAY_PROJECT=team").Must("run", "--", "echo", "hi"), "hi\n")
	holds(t, f.Box("pod").With("SPILLWAY_PROJECT=taem").Run("run", "--", "true").Stderr, `no project "taem"`)
}

func TestFleetHostCanLeaveForAnother(t *testing.T) {
	t.Parallel()
	a, next := rig.NewFleet(t).Box("a"), rig.NewFleet(t)
	pointer := spillSequence(t, a)
	holds(t, a.Run("host", "leave").Stderr, "run `spillway stop` first")
	a.Must("backup", "fleet.tar")
	a.Must("stop")
	alone := a.With("SPILLWAY_DATABASE=", "SPILLWAY_BUCKET=")
	holds(t, alone.Run("restore", "--replace", "fleet.tar").Stderr, "belongs to a fleet", "host leave")
	a.Must("host", "leave")
	holds(t, alone.Must("sync")+alone.Must("log", "read", pointer, "--tail", "1"), "in no fleet", "9000")
	a.Must("stop")
	strict := rig.NewFleet(t)
	strict.Host("b").Must("erase", "--subject", "local")
	holds(t, a.With(strict.Env()...).Run("start").Stderr, "joining would destroy them")
	a.With(next.Env()...).Must("sync")
	equal(t, "the next fleet's objects", len(next.Objects()), 1)
}

func TestFleetsRevocationHoldsAfterAHostLeaves(t *testing.T) {
	t.Parallel()
	f, alone := rig.NewFleet(t), rig.New(t)
	issued, joined := rig.JSON[api.Issued](alone, "credential issue"), alone.With(f.Env()...)
	answer := func() int { return alone.Post(issued.Token, string(api.ListArtifacts), "{}").Status }
	alone.Must("backup", "host.tar")
	alone.Must("stop")
	joined.Must("restore", "host.tar")
	joined.Must("start")
	equal(t, "in the fleet", answer(), 200)
	joined.Must("credential", "revoke", issued.ID)
	joined.Must("stop")
	alone.Must("host", "leave")
	alone.Must("start")
	equal(t, "on its own again", answer(), 401)
	alone.Must("stop")
	holds(t, alone.Must("restore", "--replace", "host.tar"), "has been in a fleet", "revoke each of those credentials again")
}
