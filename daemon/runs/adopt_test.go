package runs

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/store"
)

func TestSideRecordStaysUntilItsWriterLetsGo(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	w := f.start(f.own, history.Run{Command: "make"}).log(f.own, logdir.Stdout, "output", true)
	equal(t, "while it runs", [2]any{f.history()[0].Outcome(), len(f.own.Pending())}, [2]any{"running", 1})
	w.exit(2)
	run := f.history()[0]
	equal(t, "once it has ended", [3]any{run.Outcome(), run.Logs[0].Bytes, len(f.own.Pending())}, [3]any{"exit 2", int64(6), 0})
}

func TestRunIsCutShortWhenItsEndWillNeverBeTold(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*writer){
		"its supervisor is killed":   func(w *writer) { w.Close() },
		"its side record is removed": func(w *writer) { check(t, os.Remove(w.File.Name())) },
		"its side record is damaged": func(w *writer) { check(t, os.WriteFile(w.File.Name(), []byte("rubbish"), 0o600)) },
	} {
		f := newFixture(t)
		w := f.start(f.own, history.Run{Command: "make"}).log(f.own, logdir.Stdout, "output", false)
		equal(t, "at first", f.history()[0].Running, true)
		lose(w)
		run := f.history()[0]
		equal(t, name, [4]any{run.Outcome(), run.Failed, run.BytesPrinted, len(f.own.Pending())}, [4]any{"-", false, int64(6), 0})
		equal(t, name+", and open runs", len(f.store.OpenRuns(owner.Project)), 0)
	}
}

func TestErasureTakesALogThatNoScanHasSeen(t *testing.T) {
	t.Parallel()
	f, chosen := newFixture(t), logdir.Folder(t.TempDir())
	w := f.start(f.own, history.Run{Command: "make"})
	check(t, f.Scan())
	w.log(f.own, logdir.Stdout, "private", false).log(chosen, logdir.Stderr, "private", true)
	_, err := f.store.Erase(owner, store.Selector{Subject: "ann"})
	check(t, err)
	w.exit(0)
	equal(t, "what is left", [4]int{len(f.own.Names()), len(chosen.Names()), len(f.own.Pending()), len(f.history())}, [4]int{})
}

func TestUnscannedFolderIsFollowedAfterANotice(t *testing.T) {
	t.Parallel()
	f, sandbox := newFixture(t), logdir.Folder(t.TempDir())
	w := f.start(sandbox, history.Run{Command: "make"}).log(sandbox, logdir.Stdout, "output", false)
	equal(t, "before the notice", len(f.history()), 0)
	stored, err := f.Adopt(owner, w.Key)
	check(t, err)
	w.exit(1)
	equal(t, "after its end", f.history()[0].Outcome(), "exit 1")
	f.erase()
	equal(t, "its file", exists(stored.Logs[0].Path), false)
	stored, err = f.Adopt(owner, w.Key)
	equal(t, "a notice after the erasure", [2]any{len(stored.Logs), err}, [2]any{0, nil})
}

func TestSideRecordCannotClaimAnotherProjectsLog(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	theirs, link := f.Home.Logs("other"), logdir.Folder(filepath.Join(t.TempDir(), "logs"))
	check(t, errors.Join(theirs.Make(), os.Symlink(f.Home.LogRoot(), string(link))))
	f.start(f.own, history.Run{Command: "forged"}).log(theirs, logdir.Stdout, "theirs", true).log(link+"/other", logdir.Stderr, "theirs", true)
	equal(t, "logs", len(f.history()[0].Logs), 0)
	f.erase()
	equal(t, "their files", len(theirs.Names()), 2)
}

func TestSpillDirIsForgottenOnlyAfterADayAway(t *testing.T) {
	t.Parallel()
	f, chosen := newFixture(t), logdir.Folder(t.TempDir())
	f.start(f.own, history.Run{Command: "make"}).log(chosen, logdir.Stdout, "output", true).exit(0)
	check(t, errors.Join(f.Scan(), os.RemoveAll(string(chosen))))
	for _, step := range []struct {
		after time.Duration
		logs  int
	}{{0, 1}, {awayFor - time.Minute, 1}, {awayFor + time.Minute, 0}} {
		f.skew.Store(int64(step.after))
		check(t, f.Reconcile())
		equal(t, "after "+step.after.String(), len(f.history()[0].Logs), step.logs)
	}
}

func TestReconcileForgetsNoLogWhileTheDataDirectoryIsAway(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.start(f.own, history.Run{Command: "make"}).log(f.own, logdir.Stdout, "output", true).exit(0)
	check(t, f.Scan())
	away := filepath.Join(t.TempDir(), "away")
	check(t, os.Rename(string(f.Home), away))
	check(t, f.Reconcile())
	// A wrapped command would make a new folder in its place.
	check(t, f.own.Make())
	check(t, f.Reconcile())
	check(t, os.RemoveAll(string(f.Home)))
	check(t, os.Rename(away, string(f.Home)))
	equal(t, "logs, and files", [2]int{len(f.history()[0].Logs), len(f.own.Names())}, [2]int{1, 1})
}

func TestLastPrefersACommandsOwnOutputToItsBackgrounds(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.start(f.own, history.Run{Command: "a"}).log(f.own, logdir.Stderr, "own", true).log(f.own, logdir.Later, "a longer one", true).exit(1)
	f.start(f.own, history.Run{Command: "b &"}).log(f.own, logdir.Later, "", true).exit(0)
	reply, err := f.ReadLog(owner, api.Read{LogRef: api.LogRef{Log: api.LastLog}})
	check(t, err)
	equal(t, "last", [2]any{reply.Text[:3], reply.Notice != ""}, [2]any{"own", true})
}

func TestLastFollowsTheCaller(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, run := range []history.Run{{Command: "a", Session: "A", Cwd: "/a"}, {Command: "b", Session: "B", Cwd: "/b"}, {Command: "c", Cwd: "/c"}} {
		f.start(f.own, run).log(f.own, logdir.Stdout, "x", true).log(f.own, logdir.Stderr, "from "+run.Command, true).exit(0)
		f.skew.Add(int64(-time.Hour)) // the clock steps back after each
	}
	f.start(f.own, history.Run{Command: "ls", Session: "A", Cwd: "/b"}).exit(0)
	defer f.start(f.own, history.Run{Command: "spillway log read last", Session: "B", Cwd: "/a"}).Close()
	for ref, want := range map[api.LogRef][2]string{
		{Session: "A", Cwd: "/c"}: {"from a", `[spillway: a later command has no log; this one is from "a"]`},
		{Session: "B"}:            {"from b", ""},
		{Cwd: "/a"}:               {"from a", ""},
		{Cwd: "/b"}:               {"from b", `[spillway: a later command has no log; this one is from "b"]`},
		{Cwd: "/elsewhere"}:       {"from c", `[spillway: a later command has no log; this one is from "c"]`},
	} {
		ref.Log = api.LastLog
		reply, err := f.ReadLog(owner, api.Read{LogRef: ref})
		check(t, err)
		equal(t, ref.Session+ref.Cwd, [2]string{reply.Text[:6], reply.Notice}, want)
	}
	_, err := f.ReadLog(owner, api.Read{LogRef: api.LogRef{Log: api.LastLog, Session: "new"}})
	equal(t, "a session with no log gets nobody else's", errors.Is(err, api.NotFound), true)
}
