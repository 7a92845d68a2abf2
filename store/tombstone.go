package store

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
)

// tombstone is what an erasure leaves, so that data from before it is refused when it turns up later: a guest's
// unsent log, or a record in a backup. It does not hold the subject, only the means to test a subject against it.
type tombstone struct {
	Project string    `json:"project"`
	At      time.Time `json:"at"`
	// Digest is the SHA-256 of Salt and the subject. An erasure by sources has Sources in their place.
	Salt    []byte      `json:"salt,omitempty"`
	Digest  []byte      `json:"digest,omitempty"`
	Sources []uuid.UUID `json:"sources,omitempty"`
}

func (t tombstone) digest(subject string) []byte {
	sum := sha256.Sum256(append(slices.Clone(t.Salt), subject...))
	return sum[:]
}

func (t tombstone) names(subject string) bool {
	return t.Digest != nil && bytes.Equal(t.digest(subject), t.Digest)
}

// addTombstone stages the tombstone of an erasure. It is stored under id, which is also that of the erasure's audit entry.
func (b *batch) addTombstone(p *project, id uuid.UUID, sel Selector) {
	t := tombstone{Project: p.Name, At: b.now, Sources: slices.Collect(maps.Keys(sel.Sources))}
	if sel.Subject != "" {
		t.Salt = []byte(rand.Text())
		t.Digest = t.digest(sel.Subject)
		p.tombstones = append(slices.Clip(p.tombstones), t)
	}
	b.edits = append(b.edits, plain(dbKey(tombstoneSpace, string(id[:])), t))
}

// erasedSince reports whether a subject was erased between two times. An erasure that seems
// to lie after now does not count: the clock has stepped back, and new runs would all look old.
func (p *project) erasedSince(subject string, since, now time.Time) bool {
	return slices.ContainsFunc(p.tombstones, func(t tombstone) bool { return t.At.After(since) && !t.At.After(now) && t.names(subject) })
}

// ErasedSince reports whether a subject was erased after a time, so that a run which began then would be refused.
func (s *Store) ErasedSince(projectName, subject string, since time.Time) bool {
	p, err := s.state.Load().project(projectName)
	return err == nil && p.erasedSince(subject, since, s.now())
}

func (l *loader) readTombstone(e edit) error {
	var t tombstone
	if !e.decode(&t) {
		l.faults = append(l.faults, "the tombstone of an erasure is damaged, so a restore or a guest could bring back what it erased")
		l.repairs = append(l.repairs, edit{key: slices.Clone(e.key)})
	} else if t.Digest != nil {
		p := l.projectOrDefaults(t.Project)
		p.tombstones = append(p.tombstones, t)
	}
	return nil
}
