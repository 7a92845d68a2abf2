package postgres

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"

	"spillway/store"
)

// annsRuns makes a delivery of runs that have a log each, with an object.
func annsRuns(count int) Delivery {
	d, began := Delivery{Project: actor.Project, Host: uuid.New(), Objects: map[*store.Record]*store.Object{}}, store.InstantOf(time.Now().Add(-time.Minute))
	record := func(kind store.Kind, n int) *store.Record {
		labels := &store.Labels{Project: actor.Project, Subject: "ann", Kind: kind}
		return &store.Record{Labels: labels, Name: fmt.Sprint(kind, n), Source: uuid.New(), Created: began, Updated: began}
	}
	for n := range count {
		run, log := record(store.KindRun, n), record(store.KindLog, n)
		run.Run, log.Log = &store.Run{}, &store.Log{Run: run.Name}
		run.Run.ID = run.Name
		d.Shipments, d.Objects[log] = append(d.Shipments, store.Shipment{Run: run, Logs: []*store.Record{log}}), &store.Object{ID: uuid.New(), Parts: 1}
	}
	return d
}

func beginUploads(t *testing.T, db *DB, d Delivery) (refused []*store.Record) {
	refused, err := db.BeginUploads(d, time.Minute)
	check(t, err)
	return refused
}

func ship(t *testing.T, db *DB, d Delivery) {
	beginUploads(t, db, d)
	_, _, err := db.Deliver(d)
	check(t, err)
}

func TestUploadThatArrivesDuringAnErasureIsDeletedAgain(t *testing.T) {
	database := newDatabase(t)
	db, d := connect(t, database.URL()), annsRuns(1)
	beginUploads(t, db, d)
	check(t, eraseAnn(db))
	tooEarly, err := db.ClaimErased(actor.Project)
	check(t, err)
	standings, _, err := db.Deliver(d)
	check(t, err)
	check(t, db.Collected(tooEarly))
	standing := standings[d.Shipments[0].Logs[0]]
	if kept := database.Count("spillway.garbage"); len(tooEarly.Objects) != 1 || standing != Erased || kept != 1 {
		t.Errorf("%d objects were claimed, the log stands as %d, and %d are still known as garbage", len(tooEarly.Objects), standing, kept)
	}
}

// The row that announces an upload names the subject, and an erasure clears only the rows that it finds.
func TestUploadDoesNotBeginDuringAnErasureOrAfterIt(t *testing.T) {
	database := newDatabase(t)
	eraser, uploader := connect(t, database.URL()), connect(t, database.URL())
	during, after, done := annsRuns(1), annsRuns(1), make(chan error, 2)
	unlock, err := lockRows(database, "projects")
	check(t, err)
	go func() { done <- eraseAnn(eraser) }()
	database.AwaitBlocked(1)
	var refused []*store.Record
	go func() {
		var err error
		refused, err = uploader.BeginUploads(during, time.Minute)
		done <- err
	}()
	database.AwaitBlocked(2)
	unlock()
	check(t, <-done)
	check(t, <-done)
	refused = append(refused, beginUploads(t, uploader, after)...)
	if rows := database.Count("spillway.garbage"); rows > 0 || len(refused) != 2 {
		t.Errorf("%d uploads are announced, and %d are refused", rows, len(refused))
	}
}

// An earlier try of the upload, which its host had given up, may reach the bucket after the first delete.
func TestObjectOfALogJustShippedIsDeletedTwice(t *testing.T) {
	database := newDatabase(t)
	db := connect(t, database.URL())
	ship(t, db, annsRuns(1))
	check(t, eraseAnn(db))
	var claimed [3]int
	for i, later := range []time.Duration{0, 2 * lateBy, 4 * lateBy} {
		database.SetClock(fmt.Sprint("real_clock + ", later.Nanoseconds()))
		garbage, err := db.ClaimGarbage()
		check(t, err)
		check(t, db.Collected(garbage))
		claimed[i] = len(garbage.Objects)
	}
	if claimed != [3]int{1, 1, 0} {
		t.Errorf("objects claimed at once, later, and later still: %v", claimed)
	}
}

func TestErasureTakesALogThatIsBeingMarkedAsDamaged(t *testing.T) {
	database := newDatabase(t)
	db, done := connect(t, database.URL()), make(chan error, 1)
	ship(t, db, annsRuns(300))
	commit, err := database.Begin(`UPDATE spillway.logs SET damaged = true WHERE name = 'log100'`)
	check(t, err)
	go func() { done <- eraseAnn(db) }()
	database.AwaitBlocked(1)
	commit()
	check(t, <-done)
	if left := database.Count("spillway.logs"); left > 0 {
		t.Errorf("%d logs are left", left)
	}
}
