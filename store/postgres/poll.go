package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"spillway/store"
)

const (
	// PollEvery leaves room for a slow answer within the second in which a revocation must be heard of.
	PollEvery   = 250 * time.Millisecond
	pollTimeout = 3 * time.Second
)

// PollResult is the answer to a poll.
type PollResult struct {
	Fleet uuid.UUID
	// Bucket is empty until a host has brought one.
	Bucket string
	// Serial is the number of the last change to settings, revocation or erasure.
	Serial int64
	// HasRemovals is set if Removals has something for the host.
	HasRemovals bool

	clock store.Instant
}

// Resume takes what the host knew when it last ran, before the first poll. Polls then refuse a database with another id; otherwise they hold to the first that they meet.
func (db *DB) Resume(m store.Membership) {
	db.contact.mu.Lock()
	defer db.contact.mu.Unlock()
	db.contact.fleet, db.contact.minAhead, db.contact.maxAhead = m.Fleet, m.ClockAhead, m.ClockAhead
}

// Poll asks what has changed, from one goroutine. On first contact it makes or migrates the schema.
// After it has failed, every other method fails at once, until it succeeds again.
func (db *DB) Poll(ctx context.Context, host uuid.UUID) (PollResult, error) {
	began := time.Now()
	result, err := db.poll(ctx, host, pollTimeout, db.Fault() != nil)
	if errors.Is(ctx.Err(), context.Canceled) { // that says nothing about the database
		return result, err
	}
	if left := pollTimeout - time.Since(began); err != nil && left > pollTimeout/2 && db.Fault() == nil {
		db.work.Reset() // the server may have restarted; one broken connection is no outage yet
		result, err = db.poll(ctx, host, left, true)
	}
	if err != nil {
		db.contact.lose(err)
		db.work.Reset()
	}
	return result, err
}

func (db *DB) poll(outer context.Context, host uuid.UUID, limit time.Duration, afterFailure bool) (result PollResult, err error) {
	ctx, cancel := context.WithTimeout(outer, limit)
	defer cancel()
	s, err := db.connect(ctx, db.polls)
	if err != nil {
		return result, err
	}
	defer s.close()
	known := db.contact.fleet // only this goroutine writes it
	if afterFailure {
		if err := s.prepareSchema(outer, migrations(), known == uuid.Nil); err != nil {
			return result, err
		}
	}
	var version int
	s.queueFrequent(`SELECT version, id, bucket, serial, spillway.clock(), EXISTS (SELECT FROM spillway.removals WHERE host = $1) FROM spillway.fleet`, host).
		into(&version, &result.Fleet, &result.Bucket, &result.Serial, &result.clock, &result.HasRemovals)
	if db.contact.suspectBlocker.Swap(false) {
		s.endStalledSessions()
	}
	head, _ := db.FeedHead()
	sent := time.Now()
	if err := s.send(); err != nil {
		return result, err
	}
	if err := db.checkVersion(version, len(migrations())); err != nil {
		return result, err
	}
	if known != uuid.Nil && result.Fleet != known {
		return result, db.misconfigured("it is another fleet's than the one that this data directory has joined; %s", wrongFleetRemedy)
	}
	if result.Serial < head.Serial {
		db.contact.lose(db.unavailable("it has gone back to an earlier state"))
	}
	db.contact.confirm(result, sent, time.Now())
	return result, nil
}

const wrongFleetRemedy = "correct the URL or, if that fleet is gone, run `spillway host leave`"

// endStalledSessions frees the locks of a host that fell silent in the middle of sending a statement.
// The server's own timeout covers only a silence between statements.
func (s *session) endStalledSessions() {
	s.queue(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE datname = current_database() AND usename = current_user AND application_name = $1
		AND backend_xid IS NOT NULL AND state = 'active' AND wait_event = 'ClientRead' AND query_start < now() - $2::interval`,
		applicationName, abandonedAfter)
}
