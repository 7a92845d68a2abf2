package integration

import (
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

func counts(artifacts, logs, runs int) map[string]int {
	return map[string]int{api.ArtifactSection: artifacts, api.LogSection: logs, api.RunSection: runs}
}

func TestFleetErasureReachesEveryHost(t *testing.T) {
	f, a, b := twoHosts(t)
	artifact, shipped := ownerOf(a).put(newArtifact()), pointerIn(t, runPrivate(b.Box))
	kept := spillSequence(t, a.Box, "--subject", "bob")
	a.Must("sync")
	b.Must("sync")
	var open []*os.File
	for _, path := range []string{artifact.Path, seenFrom(a, shipped)} {
		file, err := os.Open(path)
		rig.Check(t, err)
		defer file.Close()
		_, err = file.Read(make([]byte, 1))
		rig.Check(t, err)
		open = append(open, file)
	}
	a.ToBucket.Down()
	runPrivate(a.Box)
	runPrivate(a.Box, "--spill-dir", "elsewhere")

	receipt := erase(b.Box)
	equal(t, "the receipt", [3]any{receipt.Deleted, receipt.Clean, receipt.UnconfirmedHosts}, [3]any{counts(1, 3, 3), true, 0})
	for _, file := range open {
		rest, _ := io.ReadAll(file)
		equal(t, "what an open "+file.Name()+" still gives", string(rest), "")
	}
	equal(t, "rows that name it", f.Database.Count("spillway.garbage WHERE folder = 'ann'"), 0)
	equal(t, "files that hold it", leftovers(a.Box)+leftovers(b.Box), "")
	equal(t, "the objects, and the mount", [2]any{len(f.Objects()), a.Shell("ls " + a.Mount()).Stdout}, [2]any{1, "bob\n"})

	a.ToBucket.Mend()
	again := spillSequence(t, a.Box, "--subject", "ann")
	a.Must("sync")
	equal(t, "what the subject stores afterwards, and another's", b.Read(seenFrom(b, again))+b.Read(seenFrom(b, kept)), sequence(9000)+sequence(9000))
	source := rig.JSON[api.LogList](b.Box, "log list", "--subject", "ann").Logs[0].Source
	equal(t, "by source", rig.JSON[api.ErasureReply](b.Box, "erase", "--source", source).Deleted, counts(0, 1, 1))
	equal(t, "then left on its host", hostsAndCommands(a.Box, "--host", "a"), []string{"a: seq 9000"})
}

func TestFleetErasesARunWithItsLogInASpillDir(t *testing.T) {
	_, a, b := twoHosts(t)
	for _, asked := range []rig.Host{a, b} {
		runPrivate(a.Box, "--spill-dir", "elsewhere")
		a.Must("sync")
		source := rig.JSON[api.LogList](a.Box, "log list").Logs[0].Source
		receipt := rig.JSON[api.ErasureReply](asked.Box, "erase", "--source", source)
		equal(t, "the receipt, and the history", [3]any{receipt.Deleted, receipt.Clean, len(hostsAndCommands(b.Box))}, [3]any{counts(0, 1, 1), true, 0})
	}
}

func TestFleetReceiptNamesOnlyItsOwnStuckFiles(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	a, b := f.Host("a"), f.Host("b")
	paths := map[string]string{}
	for _, subject := range []string{"ann", "bob"} {
		paths[subject] = spillSequence(t, a.Box, "--subject", subject, "--spill-dir", subject)
		a.Must("sync")
		a.Shell("mv " + subject + " " + subject + ".away")
	}
	for subject, path := range paths {
		receipt := rig.Decode[api.ErasureReply](a.Box, a.Run("erase", "--subject", subject, "--json"))
		equal(t, "the files that are left", receipt.ResidualPaths, []string{path})
	}
	holds(t, b.Run("erase", "--subject", "ann").Stderr, "on a, some logs' files could not be removed")
}

func TestFleetHostThatWasOffErasesBeforeItServes(t *testing.T) {
	t.Parallel()
	// The database's clock is ahead of the host's by the first while that runs, and by the second once it is back.
	for _, skews := range [][2]time.Duration{{0, time.Hour}, {time.Hour, time.Hour}, {-time.Hour, -2 * time.Hour}} {
		t.Run(fmt.Sprint(skews), func(t *testing.T) {
			t.Parallel()
			f := rig.NewFleet(t)
			b := f.Host("b")
			f.Database.SetClock(fmt.Sprint("real_clock + ", skews[0].Nanoseconds()))
			a := f.Host("a")
			pointer := pointerIn(t, runPrivate(a.Box))
			a.Must("sync")
			a.ToDatabase.Down()
			runPrivate(a.Box)
			a.Crash()
			off := a.With("SPILLWAY_NO_AUTOSTART=1")
			runPrivate(off)
			f.Database.Exec("UPDATE spillway.hosts SET stopped = true WHERE name = 'a'") // or the receipt would wait for it

			out := b.Run("erase", "--subject", "ann", "--json")
			receipt := rig.Decode[api.ErasureReply](b.Box, out)
			equal(t, "the receipt", [4]any{out.Status, receipt.Clean, receipt.UnconfirmedHosts, receipt.UnconfirmedNames}, [4]any{1, false, 1, []string{"a"}})
			holds(t, out.Stderr, "spillway host forget")
			time.Sleep(200 * time.Millisecond) // the host knows the database's clock only to within a round trip
			off.Must("run", "--subject", "ann", "--", "echo", "afterwards")

			f.Database.SetClock(fmt.Sprint("real_clock + ", skews[1].Nanoseconds()))
			a.ToDatabase.Mend()
			a.Serve()
			_, err := os.Stat(pointer)
			equal(t, "at once, its pointer and its files", [2]any{os.IsNotExist(err), leftovers(a.Box)}, [2]any{true, ""})
			a.Must("sync")
			equal(t, "what it has shipped", [2]any{hostsAndCommands(b.Box), len(f.Objects())}, [2]any{[]string{"a: echo afterwards"}, 0})
			equal(t, "the next receipt", erase(b.Box).Clean, true)
			equal(t, "the history after it", len(hostsAndCommands(a.Box)), 0)
		})
	}
}

func TestFleetRefusesAGuestsRunFromBeforeItsHostJoined(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	a, b := f.Host("a"), f.Box("b")
	guest := b.With("SPILLWAY_NO_AUTOSTART=1", "SPILLWAY_TOKEN="+rig.JSON[api.Issued](a.Box, "credential issue").Token)
	runPrivate(guest)
	equal(t, "the receipt", erase(a.Box).Clean, true)
	b.Serve()
	guest.Must("sync")
	guest.Must("log", "list")
	equal(t, "runs, objects and files", [3]any{f.Database.Count("spillway.runs"), len(f.Objects()), leftovers(b)}, [3]any{0, 0, ""})
}

func TestFleetErasureCountsObjectsThatStay(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	a := f.Host("a")
	runPrivate(a.Box)
	deleted := pointerIn(t, runPrivate(a.Box))
	a.Must("sync")
	a.ToBucket.Down()
	a.Must("log", "delete", deleted)
	out := a.Run("erase", "--subject", "ann", "--json")
	receipt := rig.Decode[api.ErasureReply](a.Box, out)
	equal(t, "the receipt", [3]any{receipt.Deleted, receipt.Residual, receipt.Clean}, [3]any{counts(0, 1, 2), counts(0, 2, 0), false})
	holds(t, out.Stderr, "still in the bucket, without their keys")
	a.ToBucket.Mend()
	equal(t, "the next receipt, and the objects", [2]any{erase(a.Box).Clean, len(f.Objects())}, [2]any{true, 0})
}
