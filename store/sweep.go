package store

import (
	"errors"
	"time"
)

// Sweep removes expired artifacts, and logs past their project's age.
func (s *Store) Sweep() error {
	var err error
	for name := range s.current().projects {
		err = errors.Join(err, s.write(func(b *batch) error {
			p, err := b.edit(name)
			if err == nil {
				b.dropAll(p, p.expired(b.now), Swept)
			}
			return err
		}))
	}
	return errors.Join(err, s.write(func(*batch) error { return s.reap() }))
}

// Due reports whether an artifact has expired that no sweep has removed. It is cheap enough to poll.
func (s *Store) Due() bool {
	for _, p := range s.current().projects {
		if r, ok := p.byExpiry.Min(); ok && r.Expired(s.now()) {
			return true
		}
	}
	return false
}

func (p *project) expired(now time.Time) (records []*Record) {
	p.byExpiry.Ascend(func(r *Record) bool {
		if r.Expired(now) {
			records = append(records, r)
		}
		return r.Expired(now)
	})
	cutoff := now.Add(-p.LogLifetime())
	p.byStart.Ascend(func(r *Record) bool {
		if r.disposable() && !r.Updated.After(cutoff) {
			records = append(records, r)
		}
		return !r.Created.After(cutoff)
	})
	return records
}

// dropAll stages a removal that the daemon decided on, and counts it in the audit trail.
func (b *batch) dropAll(p *project, records []*Record, cause Cause) {
	for _, r := range records {
		b.drop(p, r, false).Cause = cause
	}
	if len(records) > 0 {
		b.audit(Actor{Project: p.Name}, string(cause), int64(len(records)))
	}
}
