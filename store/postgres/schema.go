package postgres

import (
	"context"
	_ "embed" // for the schema

	"spillway/store"
)

//go:embed schema/1.sql
var schema1 string

// migrations returns the steps that lead to this release's schema. A database's version is the number of them that it has had.
func migrations() []string { return []string{schema1} }

// primaryKeys counts those in this release's schema.
const primaryKeys = 13

// migrationLock is the key of the advisory lock on which hosts that start together take turns. It spells "spillway".
const migrationLock = 0x7370696c6c776179

// prepareSchema brings the schema up to date in one transaction. It first asks within the session's own time limit, and may then take until outer ends.
func (s *session) prepareSchema(outer context.Context, steps []string, mayCreate bool) error {
	version, err := s.schemaVersion()
	switch {
	case err != nil:
		return err
	case version > len(steps):
		return s.db.checkVersion(version, len(steps))
	case version == len(steps):
		return s.checkKeys()
	case version == 0 && !mayCreate:
		return s.db.misconfigured("it holds no fleet, and this data directory has joined one; %s", wrongFleetRemedy)
	}
	ctx, cancel := context.WithTimeout(outer, lengthy)
	defer cancel()
	migration := &session{db: s.db, ctx: ctx, conn: s.conn}
	return migration.migrate(steps)
}

// checkKeys keeps hosts out of a database that pg_restore is still filling. That adds the keys last, and fails on any row that a host has doubled.
func (s *session) checkKeys() error {
	var keys int
	s.queue(`SELECT count(*) FROM pg_constraint JOIN pg_namespace n ON n.oid = connamespace WHERE nspname = 'spillway' AND contype = 'p'`).into(&keys)
	if err := s.send(); err != nil || keys >= primaryKeys {
		return err
	}
	return s.db.unavailable("its tables lack their primary keys, as they do until a restore has ended")
}

// schemaVersion reads the catalog as tables. A function such as to_regclass may answer from a cache that has missed another host's migration.
func (s *session) schemaVersion() (version int, err error) {
	var exists bool
	s.queue(`SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'spillway' AND tablename = 'fleet')`).into(&exists)
	if err := s.send(); err != nil || !exists {
		return 0, err
	}
	s.queue(`SELECT version FROM spillway.fleet`).into(&version)
	err = s.send()
	return version, err
}

func (s *session) migrate(steps []string) error {
	var encoding string
	var hasNamespace bool
	s.queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	s.queue(`SET LOCAL idle_in_transaction_session_timeout = '10s'`)
	s.queue(`SELECT pg_advisory_xact_lock($1)`, migrationLock)
	s.queue(`SELECT current_setting('server_encoding'), EXISTS (SELECT FROM pg_namespace WHERE nspname = 'spillway')`).into(&encoding, &hasNamespace)
	version, err := s.schemaVersion() // another host may have had its turn
	if err != nil {
		return err
	}
	if err := s.db.checkVersion(version, len(steps)); err != nil {
		return err
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return s.db.misconfigured("its encoding is %s, which cannot hold every name; create it with ENCODING 'UTF8'", encoding)
	}
	scripts := steps[version:]
	if !hasNamespace { // an operator may have made it, for a role that cannot
		scripts = append([]string{`CREATE SCHEMA spillway`}, scripts...)
	}
	for _, script := range scripts {
		if _, err := s.conn.Exec(s.ctx, script); err != nil {
			return s.db.explain(s.ctx, err)
		}
	}
	if version == 0 {
		settings, _ := store.NewProject(store.DefaultProject, 0, s.db.now()) // its name is valid
		s.insertProject(settings, new(bool))
		s.saveSettings(settings)
	}
	s.queue(`UPDATE spillway.fleet SET version = $1`, len(steps))
	s.queue(`COMMIT`)
	return s.send()
}

func (db *DB) checkVersion(version, ours int) error {
	if version > ours {
		return db.misconfigured("its schema is version %d, and this spillway knows up to version %d: upgrade spillway", version, ours)
	}
	return nil
}
