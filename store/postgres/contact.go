package postgres

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"spillway/store"
)

// trustFor is how long after a poll was sent its answer still vouches for the remembered credentials.
// A revocation therefore holds on every host within a second, even on one that is cut off.
const trustFor = 900 * time.Millisecond

// maxRemembered bounds the credentials that a host remembers.
const maxRemembered = 10_000

// rememberFor bounds the life of a credential that the database has lost, of which the feed cannot tell.
const rememberFor = 10 * time.Second

// contact is what a host knows of the database from its polls.
type contact struct {
	mu sync.Mutex
	// ctx is cancelled, with the reason, while the host is out of contact.
	ctx    context.Context
	cancel context.CancelCauseFunc

	count int

	fleet  uuid.UUID
	bucket string
	// serial is the highest number in the feed that the host has heard of, and polled is when its last answered poll was sent.
	serial int64
	polled time.Time
	// credentials were all read at serial, so none of them has been revoked since, as far as the host has heard.
	credentials map[store.TokenDigest]store.Credential
	forgetAt    time.Time
	// This host's clock is ahead of the database's by at least minAhead and at most maxAhead.
	minAhead, maxAhead time.Duration

	// suspectBlocker is set by a transaction that failed after a long wait.
	suspectBlocker atomic.Bool
}

func (c *contact) context() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ctx
}

func (c *contact) lose(why error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cancel != nil {
		c.cancel(why)
	}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	c.cancel(why)
	// The database may come back from an older backup, or as a standby that was behind.
	c.serial, c.credentials = 0, nil
}

// confirm takes the answer to a poll.
func (c *contact) confirm(result PollResult, sent, answered time.Time) {
	c.noteSerial(result.Serial)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		c.ctx, c.cancel = context.WithCancelCause(context.Background())
		c.count++
	} else if c.sinceLastPoll() > pollTimeout { // the host was suspended, and the database may have gone back meanwhile
		c.count++
	}
	// The database read its clock between the two times. Each poll narrows the range, until a clock steps or drifts out of it.
	least, most := sent.Sub(result.clock.Time()), answered.Sub(result.clock.Time())
	if !c.polled.IsZero() && least <= c.maxAhead && most >= c.minAhead {
		least, most = max(least, c.minAhead), min(most, c.maxAhead)
	}
	c.bucket = result.Bucket
	c.fleet, c.polled, c.minAhead, c.maxAhead = result.Fleet, sent, least, most
}

func (c *contact) noteSerial(serial int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if serial > c.serial {
		c.serial, c.credentials = serial, nil
	}
}

func (c *contact) remember(credential store.Credential, serial int64) {
	c.noteSerial(serial)
	c.mu.Lock()
	defer c.mu.Unlock()
	if serial != c.serial || c.ctx.Err() != nil {
		return
	}
	if c.credentials == nil || len(c.credentials) >= maxRemembered || time.Now().After(c.forgetAt) {
		c.credentials, c.forgetAt = map[store.TokenDigest]store.Credential{}, time.Now().Add(rememberFor)
	}
	c.credentials[credential.Digest] = credential
}

func (c *contact) recall(digest store.TokenDigest) (store.Credential, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	credential, found := c.credentials[digest]
	return credential, found && c.sinceLastPoll() < trustFor && time.Now().Before(c.forgetAt)
}

// sinceLastPoll asks both clocks: the monotonic one stands still while the machine is suspended, and the wall clock may step back.
func (c *contact) sinceLastPoll() time.Duration {
	return max(time.Since(c.polled), time.Since(c.polled.Round(0)))
}

// Bucket is the fleet's, as of the last poll. It is empty until a host has brought one.
func (db *DB) Bucket() string {
	db.contact.mu.Lock()
	defer db.contact.mu.Unlock()
	return db.contact.bucket
}

// Fault says why the host is out of contact with the database, or is nil.
func (db *DB) Fault() error { return context.Cause(db.contact.context()) }

// FeedHead is what a host has heard of the feed of changes.
type FeedHead struct {
	// Serial is the highest number.
	Serial int64
	// Contact counts how often the host has got in contact. Only within one contact is Serial sure not to fall.
	Contact int
}

// FeedHead fails while the host is out of contact.
func (db *DB) FeedHead() (FeedHead, error) {
	db.contact.mu.Lock()
	defer db.contact.mu.Unlock()
	return FeedHead{db.contact.serial, db.contact.count}, context.Cause(db.contact.ctx)
}

// ClockAhead is how far this host's clock is ahead of the database's. It is 0 unless the polls prove otherwise.
func (db *DB) ClockAhead() time.Duration {
	db.contact.mu.Lock()
	defer db.contact.mu.Unlock()
	return max(db.contact.minAhead, min(0, db.contact.maxAhead))
}

// FleetTime turns a time of this host's clock into one of the database's.
func (db *DB) FleetTime(t time.Time) time.Time { return t.Add(-db.ClockAhead()).UTC() }

// now is the database's time, as near as the host knows it without asking.
func (db *DB) now() time.Time { return db.FleetTime(time.Now()) }
