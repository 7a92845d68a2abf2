package store

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"spillway/spill/history"
)

func (b *bench) runIDs() (ids []string) {
	for r := range b.Runs(DefaultProject, nil) {
		ids = append(ids, r.Run.ID)
	}
	return ids
}

func TestFinishedRunNeverChanges(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	run := b.run("one", "ann")
	running := run
	running.End = nil
	check(t, b.SaveRun(actor, running, nil))
	run.End.ExitCode = new(3)
	check(t, b.SaveRun(actor, run, nil))
	finished := b.Run(DefaultProject, "one")
	for _, later := range []Run{running, b.run("one", "bob")} {
		check(t, b.SaveRun(actor, later, nil))
	}
	if now := b.Run(DefaultProject, "one"); now != finished || !now.Run.Failed() {
		t.Errorf("it became %+v", now.Run)
	}
}

func TestRunsWithoutLogsKeepToTheirNumberAndAge(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.saveLog("logged", "ann", 1, true)
	check(t, b.SaveRun(actor, b.run("oldest", "ann"), nil))
	var savers sync.WaitGroup
	for n := range history.MaxRunsWithoutLogs {
		run := b.run(fmt.Sprint(n), "ann")
		savers.Go(func() {
			if err := b.SaveRun(actor, run, nil); err != nil {
				t.Error(err)
			}
		})
	}
	savers.Wait()
	b.reopen()
	if ids := b.runIDs(); len(ids) != history.MaxRunsWithoutLogs+1 || !slices.Equal(ids[len(ids)-2:], []string{"0", "logged"}) {
		t.Errorf("%d runs, ending in %v", len(ids), ids[len(ids)-2:])
	}
	b.pass(history.DefaultLimits().MaxAge + time.Second)
	if check(t, b.Sweep()); !slices.Equal(b.runIDs(), []string{"logged"}) {
		t.Errorf("past their age, %d are left", len(b.runIDs()))
	}
}

// Each commit of the migration is a moment at which the daemon could be killed.
func TestMigrationSurvivesACrashAtAnyCommit(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	const runs = editsPerTxn / 2
	for n := range runs {
		b.pass(time.Second)
		check(t, b.write(func(w *batch) error {
			p, _ := w.edit(DefaultProject)
			for _, stream := range []string{"stdout", "stderr"} {
				name := fmt.Sprintf("%s_%08d.txt", stream, n)
				r, err := w.nextRevision(p, nil, Record{Labels: &Labels{Subject: "ann", Kind: KindLog}, Name: name, File: name, Created: InstantOf(w.now), Updated: InstantOf(w.now), Bytes: 50})
				if err != nil {
					return err
				}
				r.Log = &Log{Budget: 20, format1Command: format1Command{Command: fmt.Sprint("make ", n), ExitCode: new(2)}}
				w.save(p, nil, r)
			}
			return nil
		}))
	}
	crashes := []string{b.copyDir()}
	b.committed = func() { crashes = append(crashes, b.copyDir()) }
	check(t, b.migrateFormat1())
	if b.committed = func() {}; len(crashes) < 3 {
		t.Fatalf("only %d moments were caught", len(crashes))
	}
	for _, b.dir = range crashes {
		b.reopen()
		n := runs
		for r := range b.Runs(DefaultProject, nil) {
			n--
			if end := r.Run.End; r.Run.Command != fmt.Sprint("make ", n) || !r.Run.Failed() || end.Printed != 100 || end.Shown != 40 || len(b.LogsOf(r)) != 2 {
				t.Fatalf("run %d is %+v, with %d logs", n, r.Run, len(b.LogsOf(r)))
			}
		}
		if n != 0 || len(b.Damage()) > 0 {
			t.Errorf("%d runs are missing; damage: %v", n, b.Damage())
		}
	}
}

func TestRunFromBeforeItsSubjectsErasureIsRefused(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	anns, bobs := b.run("anns", "ann"), b.run("bobs", "bob")
	b.pass(time.Second)
	_, err := b.Erase(actor, Selector{Subject: "ann"})
	check(t, err)
	b.reopen()
	wantError(t, b.SaveRun(actor, anns, nil), ErrNotFound)
	check(t, b.SaveRun(actor, bobs, nil))
	check(t, b.SaveRun(actor, b.run("later", "ann"), nil))
	b.pass(-time.Hour)
	check(t, b.SaveRun(actor, b.run("after the clock stepped back", "ann"), nil))
}
