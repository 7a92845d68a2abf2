package postgres

import (
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"spillway/store"
)

// HeartbeatEvery is how often a host is to call SaveHost.
const HeartbeatEvery = 10 * time.Second

// hostIsRunning is a condition on hosts. It allows for two missed heartbeats.
const hostIsRunning = `NOT stopped AND seen > (SELECT spillway.clock()) - 30e9`

// Backlog is what a host has yet to ship.
type Backlog struct{ Runs, Logs, Bytes int64 }

// Host is a data directory that has joined the fleet, as it last described itself.
type Host struct {
	ID            uuid.UUID
	Name, Version string
	// Position is the number in the feed up to which it has applied every erasure.
	Position  int64
	Unshipped Backlog

	// The database fills in these.
	Seen             time.Time
	Running, Stopped bool
}

// Shipped is what the database has of a host's runs.
type Shipped struct {
	// Deliveries is the Number up to which it has them all.
	Deliveries int64
	// Damaged has some of the logs whose files the host has, and whose objects were found damaged.
	// They are picked at random, so that those it cannot replace do not hide the others.
	Damaged []LogName
}

// SaveHost adds a host, or notes that it is still there.
// Like TakeTurnToSweep it uses the connection of the polls, so that an idle host needs no other.
func (db *DB) SaveHost(h Host) (shipped Shipped, err error) {
	err = db.useOf(db.polls, pollTimeout/2, func(s *session) error {
		s.queueFrequent(`INSERT INTO spillway.hosts VALUES ($1, $2, $3, spillway.clock(), false, $4, $5, $6, $7) ON CONFLICT (id) DO UPDATE
			SET (name, version, seen, stopped, position, unshipped_runs, unshipped_logs, unshipped_bytes) = ($2, $3, excluded.seen, false, $4, $5, $6, $7)
			RETURNING deliveries`,
			h.ID, indexable(h.Name), h.Version, h.Position, h.Unshipped.Runs, h.Unshipped.Logs, h.Unshipped.Bytes).into(&shipped.Deliveries)
		collect(s.queue(`SELECT project, name FROM spillway.logs WHERE damaged AND $1 = ANY(hosts) ORDER BY random() LIMIT 100`, h.ID), &shipped.Damaged, scanLogName)
		return nil
	})
	return shipped, err
}

// MarkStopped tells erasures not to wait for a host. It lists none that is not listed.
func (db *DB) MarkStopped(host uuid.UUID, unshipped Backlog) error {
	return db.ask(prompt, func(s *session) {
		s.queue(`UPDATE spillway.hosts SET (stopped, seen, unshipped_runs, unshipped_logs, unshipped_bytes) = (true, spillway.clock(), $2, $3, $4) WHERE id = $1`,
			host, unshipped.Runs, unshipped.Logs, unshipped.Bytes)
	})
}

// SetDeliveries is for a host that will offer again all that the database may have lost.
func (db *DB) SetDeliveries(host uuid.UUID, deliveries int64) error {
	return db.ask(prompt, func(s *session) {
		s.queue(`UPDATE spillway.hosts SET deliveries = $2 WHERE id = $1`, host, deliveries)
	})
}

// TakeTurnToSweep reports whether no host has taken the turn for a while. It only saves work: sweeps that overlap are safe.
func (db *DB) TakeTurnToSweep(after time.Duration) (taken bool, err error) {
	err = db.useOf(db.polls, pollTimeout/2, func(s *session) error {
		s.queueFrequent(`UPDATE spillway.sweeps SET taken = spillway.clock()
			WHERE EXISTS (SELECT FROM spillway.sweeps WHERE abs(spillway.clock() - taken) > $1 FOR UPDATE SKIP LOCKED) RETURNING true`, after.Nanoseconds()).into(&taken)
		return nil
	})
	return taken, err
}

// PositionOf returns the position that a host has last saved.
func (db *DB) PositionOf(host uuid.UUID) (position int64, listed bool, err error) {
	err = db.ask(prompt, func(s *session) {
		s.queue(`SELECT position, true FROM spillway.hosts WHERE id = $1`, host).into(&position, &listed)
	})
	return position, listed, err
}

// Hosts returns them all, by name.
func (db *DB) Hosts() (hosts []Host, err error) {
	err = db.ask(prompt, func(s *session) {
		all := s.queue(`SELECT id, name, version, seen, stopped, position, unshipped_runs, unshipped_logs, unshipped_bytes, ` + hostIsRunning +
			` FROM spillway.hosts ORDER BY name, seen`)
		collect(all, &hosts, func(row pgx.Row) (h Host, err error) {
			var seen store.Instant
			err = row.Scan(&h.ID, &h.Name, &h.Version, &seen, &h.Stopped, &h.Position, &h.Unshipped.Runs, &h.Unshipped.Logs, &h.Unshipped.Bytes, &h.Running)
			h.Seen = seen.Time()
			return h, err
		})
	})
	return hosts, err
}

// Census is the hosts in sum.
type Census struct {
	Hosts, Running int
	Unshipped      Backlog
}

// Census counts the hosts, and adds up their backlogs but for one's.
func (db *DB) Census(except uuid.UUID) (c Census, err error) {
	err = db.ask(prompt, func(s *session) {
		s.queue(`SELECT count(*), count(*) FILTER (WHERE `+hostIsRunning+`) FROM spillway.hosts`).into(&c.Hosts, &c.Running)
		s.queue(`SELECT coalesce(sum(unshipped_runs), 0), coalesce(sum(unshipped_logs), 0), coalesce(sum(unshipped_bytes), 0) FROM spillway.hosts WHERE id <> $1`, except).
			into(&c.Unshipped.Runs, &c.Unshipped.Logs, &c.Unshipped.Bytes)
	})
	return c, err
}

// ForgetHosts takes hosts off the list, so that erasures no longer wait for them. Their runs and logs stay. One that returns is listed again.
func (db *DB) ForgetHosts(by store.Actor, ids ...uuid.UUID) error {
	return db.transact(prompt, func(s *session) error {
		var count int
		s.queue(`DELETE FROM spillway.hosts WHERE id = ANY($1)`, ids).count(&count)
		if err := s.send(); err != nil {
			return err
		}
		s.addAudit(by, "host.forget", int64(count))
		return nil
	})
}
