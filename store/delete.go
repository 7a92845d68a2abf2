package store

import (
	"errors"

	"github.com/google/uuid"
)

// Delete removes an artifact for good, if expected is its version. A damaged
// artifact has no version that anyone can read, so any will do for that.
func (s *Store) Delete(by Actor, id, expected uuid.UUID, subject string) error {
	return s.remove(func(b *batch) error {
		p, err := b.edit(by.Project)
		if err != nil {
			return err
		}
		r, err := p.live(id, subject, b.now)
		switch {
		case errors.Is(err, ErrDamaged):
			b.dropDamaged(p, makeRef(artifactClass, id, p.Name))
		case err != nil:
			return err
		case r.Version != expected:
			return staleVersion()
		default:
			b.drop(p, r, false)
		}
		b.audit(by, "artifact.delete", 1)
		return nil
	})
}
