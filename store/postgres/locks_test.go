package postgres

import (
	"testing"

	"github.com/google/uuid"

	"spillway/integration/servers"
	"spillway/store"
)

// lockRows locks every row of a table. It fails at once if one is locked already.
func lockRows(database servers.Database, table string) (unlock func(), err error) {
	return database.Begin(`SELECT FROM spillway.` + table + ` FOR UPDATE NOWAIT`)
}

func eraseAnn(db *DB) error {
	_, _, err := db.Erase(actor, store.Selector{Subject: "ann"})
	return err
}

// Two transactions that took these locks in different orders could each wait for the other.
func TestLocksAreTakenInOneOrder(t *testing.T) {
	configure := func(db *DB) error { return db.Configure(actor, store.RetentionDays(7)) }
	for name, c := range map[string]struct {
		work    func(*DB) error
		waitsAt string
		later   []string
	}{
		"an erasure, at the logs":      {eraseAnn, "log_usage", []string{"projects", "fleet"}},
		"an erasure, at the artifacts": {eraseAnn, "projects", []string{"fleet"}},
		"a new setting":                {configure, "projects", []string{"fleet"}},
	} {
		t.Run(name, func(t *testing.T) {
			database := newDatabase(t)
			db, done := connect(t, database.URL()), make(chan error, 1)
			unlock, err := lockRows(database, c.waitsAt)
			check(t, err)
			go func() { done <- c.work(db) }()
			database.AwaitBlocked(1)
			for _, table := range c.later {
				unlockLater, err := lockRows(database, table)
				if unlockLater(); err != nil {
					t.Errorf("it has locked %s before %s: %v", table, c.waitsAt, err)
				}
			}
			unlock()
			check(t, <-done)
		})
	}
}

func TestSlowWorkLeavesAConnectionForWrites(t *testing.T) {
	database := newDatabase(t)
	db := connect(t, database.URL())
	export, err := db.Snapshot()
	check(t, err)
	defer export.Close()
	unlock, err := lockRows(database, "log_usage")
	check(t, err)
	erasures := make(chan error, workConnections)
	for range workConnections {
		go func() { erasures <- eraseAnn(db) }()
	}
	database.AwaitBlocked(1)

	for range 10 {
		_, _, err := db.Put(actor, store.Put{ID: uuid.New(), Subject: "bob", Kind: store.KindFile})
		check(t, err)
	}
	unlock()
	for range workConnections {
		check(t, <-erasures)
	}
}
