package store

import (
	"bytes"
	"io"
	"os"
	"testing"
	"time"

	"github.com/google/uuid"
)

// replaceWith returns the store that a backup becomes in b's place.
func (b *bench) replaceWith(backup []byte) (*bench, Carried) {
	next := &bench{t: b.t, dir: b.t.TempDir(), removed: b.removed, committed: func() {}}
	next.clock.Store(b.clock.Load())
	restored, err := Restore(next.dir, bytes.NewReader(backup), func(_ *Record, log io.Reader) error {
		_, err := io.Copy(io.Discard, log)
		return err
	})
	check(b.t, err)
	carried, err := b.CarryInto(next.dir, restored, func(*Record) error { return nil })
	check(b.t, err)
	next.open()
	b.t.Cleanup(func() { check(b.t, next.Close()) })
	return next, carried
}

func (b *bench) backup() []byte {
	var backup bytes.Buffer
	check(b.t, b.Backup(actor, &backup, func(*Record) (*os.File, error) { return os.Open("/dev/zero") }))
	return backup.Bytes()
}

// In format 1 an erasure left an audit entry and spent ids, and those of logs only for a day.
func TestErasureWithNoTombstoneIsCarried(t *testing.T) {
	b := newBench(t)
	kept, erased := b.create("ann", "a", "x"), b.create("bob", "b", "x")
	b.saveLog("anns", "ann", 1, false)
	log := b.saveLog("bobs", "bob", 1, false)
	backup := b.backup()
	e, err := b.Erase(actor, Selector{Subject: "bob"})
	check(t, err)
	check(t, b.db.apply([]edit{{key: dbKey(tombstoneSpace, string(e.ID[:]))}, {key: dbKey(spentSpace, log.ref())}}))
	b.reopen()

	for range 2 {
		var carried Carried
		b, carried = b.replaceWith(backup)
		if want := (Carried{Erasures: 1, MaybeErased: Counts{1, 1, 1}, SameHistory: true}); carried != want {
			t.Fatalf("carried %+v, want %+v", carried, want)
		}
		_, _, err = b.Get(DefaultProject, erased.ID, "")
		wantError(t, err, ErrNotFound)
		_, _, err = b.Get(DefaultProject, kept.ID, "")
		check(t, err)
	}
}

func TestUnfinishedRemovalIsCarried(t *testing.T) {
	b := newBench(t)
	backup := b.backup()
	b.saveLog("bobs", "bob", 1, false)
	b.removed = func(*Record, bool) error { return os.ErrPermission }
	_, err := b.Erase(actor, Selector{Subject: "bob"})
	check(t, err)

	next, _ := b.replaceWith(backup)
	var removed string
	next.removed = func(log *Record, _ bool) error { removed = log.Name; return nil }
	if check(t, next.Sweep()); removed != "bobs" {
		t.Fatal("the new store does not know of the file")
	}
}

func TestCredentialThatDamageTookIsRevoked(t *testing.T) {
	b := newBench(t)
	issued, token, err := b.Issue(actor, Grant{Access: Agent})
	check(t, err)
	backup := b.backup()
	check(t, b.db.apply([]edit{{key: dbKey(credentialSpace, string(issued.ID[:]))}}))
	b.reopen()
	next, _ := b.replaceWith(backup)
	if _, works := next.Authenticate(token); works {
		t.Fatal("its token works again")
	}
}

func TestErasedLogTakesTheRunThatItWasTheLastOf(t *testing.T) {
	b := newBench(t)
	check(t, b.SaveRun(actor, b.run("run", "bob"), []LogState{{Name: "out", Ended: b.now()}, {Name: "err", Ended: b.now()}}))
	backup := b.backup()
	check(t, b.DeleteLog(actor, "err"))
	log, err := b.Log(DefaultProject, "out")
	check(t, err)
	_, err = b.Erase(actor, Selector{Sources: map[uuid.UUID]bool{log.Source: true}})
	check(t, err)
	if next, _ := b.replaceWith(backup); next.Run(DefaultProject, "run") != nil {
		t.Fatal("the erased run is back")
	}
}

func TestErasureSinceTheBackupHoldsThoughTheClockSteppedBack(t *testing.T) {
	b := newBench(t)
	erased := b.create("bob", "b", "x")
	backup := b.backup()
	b.pass(-time.Hour)
	_, err := b.Erase(actor, Selector{Subject: "bob"})
	check(t, err)
	b.pass(2 * time.Hour)
	next, _ := b.replaceWith(backup)
	_, _, err = next.Get(DefaultProject, erased.ID, "")
	wantError(t, err, ErrNotFound)
}

func TestLostLogComesBack(t *testing.T) {
	b := newBench(t)
	b.saveLog("lost", "ann", 1, false)
	backup := b.backup()
	check(t, b.ForgetLog(actor, "lost"))
	next, _ := b.replaceWith(backup)
	_, err := next.Log(DefaultProject, "lost")
	check(t, err)
}
