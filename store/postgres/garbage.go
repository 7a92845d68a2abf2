package postgres

import (
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"spillway/store"
)

// An object is in the table garbage from before its upload until its log's row takes it over, and again
// from the removal of that row until it is deleted. So whatever is killed when, no object is orphaned.

const (
	// lateBy is how long after its deadline a request to the bucket might still take effect.
	lateBy = 5 * time.Minute
	// claimFor is how long other hosts leave garbage to the one that has claimed it. It does no harm if two delete an object.
	claimFor = 15 * time.Second
)

// UseBucket makes a bucket the fleet's, unless that has another.
func (db *DB) UseBucket(url string) error {
	var known string
	err := db.ask(prompt, func(s *session) {
		s.queue(`UPDATE spillway.fleet SET bucket = $1 WHERE bucket = ''`, url)
		s.queue(`SELECT bucket FROM spillway.fleet`).into(&known)
	})
	if err == nil && known != url {
		return OtherBucket(known)
	}
	if err == nil {
		db.contact.mu.Lock()
		defer db.contact.mu.Unlock()
		db.contact.bucket = url
	}
	return err
}

// OtherBucket is the answer for a host that was not given the fleet's bucket.
func OtherBucket(url string) error {
	return store.Refuse(store.ErrMisconfigured, "this fleet keeps its logs in %s: give that as SPILLWAY_BUCKET", url)
}

// BeginUploads announces the objects of a delivery, each with the most parts that it can have. The host must give up on them after limit.
// It leaves out, and returns, the logs that the fleet refuses by now.
func (db *DB) BeginUploads(d Delivery, limit time.Duration) (refused []*store.Record, err error) {
	err = db.transact(patient, func(s *session) error {
		s.excludeErasures(d.Project)
		standings, err := s.standingsOf(d)
		if err != nil {
			return err
		}
		for log, object := range d.Objects {
			if standings[log].Refused() {
				refused = append(refused, log)
				continue
			}
			s.queue(`INSERT INTO spillway.garbage SELECT $1, $2, $3, $4, $5, $6, due, due, false FROM (SELECT spillway.clock() + $7) AS deadline (due)`,
				object.ID, object.Parts, d.Project, store.SafeLabel(log.Subject), log.Source, d.Host, (limit + lateBy).Nanoseconds())
		}
		return nil
	})
	return refused, err
}

// uploadsLock names a project's advisory lock, by the project in $1. It lets an erasure find every upload that has been announced,
// and a later announcement find the erasure. The lock of the logs would do that too, but announcements would then wait for each other.
const uploadsLock = `hashtextextended('spillway uploads ' || $1, 0)`

// excludeErasures also takes a transaction id, which is how endStalledSessions knows a session that holds a lock.
func (s *session) excludeErasures(project string) {
	s.queue(`SELECT pg_current_xact_id(), pg_advisory_xact_lock_shared(`+uploadsLock+`)`, project)
}

// excludeNewUploads is for an erasure, which has the lock of the logs.
func (s *session) excludeNewUploads(project string) {
	s.queue(`SELECT pg_advisory_xact_lock(`+uploadsLock+`)`, project)
}

// endUploads takes the objects that logs are about to have out of the garbage, and makes the others due.
func (s *session) endUploads(d Delivery, standings Standings) error {
	var used, unused []uuid.UUID
	for log, object := range d.Objects {
		isShipped := slices.ContainsFunc(d.Shipments, func(s store.Shipment) bool { return slices.Contains(s.Logs, log) })
		if isShipped && standings[log].WantsCopy() {
			used = append(used, object.ID)
		} else {
			unused = append(unused, object.ID)
		}
	}
	if len(unused) > 0 {
		// keep_until stays: an erasure may be about to report such an object as deleted, from before its upload arrived.
		s.queue(`UPDATE spillway.garbage SET uploader = NULL, due = 0 WHERE object = ANY($1)`, unused)
	}
	if len(used) == 0 {
		return nil
	}
	var taken []uuid.UUID
	collect(s.queue(`DELETE FROM spillway.garbage WHERE object = ANY($1) AND uploader IS NOT NULL RETURNING object`, used), &taken, scanValue[uuid.UUID])
	if err := s.send(); err != nil {
		return err
	}
	if len(taken) < len(used) {
		return store.Refuse(store.ErrUnavailable, "an upload took so long that it was given up")
	}
	return nil
}

// AbandonUploads makes garbage of whatever a host had begun to upload.
func (db *DB) AbandonUploads(host uuid.UUID) error {
	return db.ask(patient, func(s *session) {
		s.queue(`UPDATE spillway.garbage SET uploader = NULL, due = 0 WHERE uploader = $1`, host)
	})
}

// Garbage is some objects that the caller is to delete from the bucket.
type Garbage struct {
	Objects []store.Object
	claimed store.Instant
}

const garbagePerClaim = 200

// ClaimGarbage returns some of the objects that are due.
func (db *DB) ClaimGarbage() (Garbage, error) {
	return db.claimGarbage(`due <= (SELECT spillway.clock())`)
}

// ClaimErased returns some of the objects of a project's erased logs, even if another host is at work on them.
func (db *DB) ClaimErased(project string) (Garbage, error) {
	return db.claimGarbage(`erased AND project = $2`, project)
}

func (db *DB) claimGarbage(condition string, args ...any) (g Garbage, err error) {
	err = db.ask(patient, func(s *session) {
		claim := s.queue(`UPDATE spillway.garbage SET uploader = NULL, due = spillway.clock() + $1 WHERE object = ANY(ARRAY(
			SELECT object FROM spillway.garbage WHERE `+condition+limitTo(garbagePerClaim)+` FOR UPDATE SKIP LOCKED))
			RETURNING object, parts, spillway.clock()`, append([]any{claimFor.Nanoseconds()}, args...)...)
		collect(claim, &g.Objects, func(row pgx.Row) (object store.Object, err error) {
			err = row.Scan(&object.ID, &object.Parts, &g.claimed)
			return object, err
		})
	})
	return g, err
}

// Collected notes that the objects are deleted. One whose upload may yet arrive becomes due once more.
func (db *DB) Collected(g Garbage) error {
	ids := make([]uuid.UUID, len(g.Objects))
	for i, object := range g.Objects {
		ids[i] = object.ID
	}
	return db.ask(patient, func(s *session) {
		s.queue(`DELETE FROM spillway.garbage WHERE object = ANY($1) AND keep_until <= $2`, ids, g.claimed)
		s.queue(`UPDATE spillway.garbage SET due = keep_until, erased = false WHERE object = ANY($1)`, ids)
	})
}
