package store

import (
	"errors"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/google/uuid"
)

// Get returns an artifact and its bytes. A subject, if given, must be its owner.
func (s *Store) Get(projectName string, id uuid.UUID, subject string) (*Record, []byte, error) {
	find := func(p *project) *Record {
		r, _ := p.artifact(id)
		return r
	}
	for {
		p, err := s.projectToFind(projectName, find)
		if err != nil {
			return nil, nil, err
		}
		r, err := p.live(id, subject, s.now())
		if err != nil {
			return nil, nil, err
		}
		if content, err := s.Content(r); !errors.Is(err, ErrNotFound) {
			return r, content, err
		}
	}
}

// Content returns the bytes of the version r. A version that was just replaced
// is still there, until Badger compacts it away; after that it is ErrNotFound.
func (s *Store) Content(r *Record) (content []byte, err error) {
	key := dbKey(contentSpace, r.ref())
	unseal := func(value []byte) (err error) {
		content, err = r.unsealContent(value)
		return err
	}
	err = s.db.view(func(txn *badger.Txn) error {
		if item, err := txn.Get(key); err == nil && item.Value(unseal) == nil {
			return nil
		}
		versions := txn.NewKeyIterator(key, badger.IteratorOptions{})
		defer versions.Close()
		for versions.Rewind(); versions.Valid(); versions.Next() {
			if versions.Item().Value(unseal) == nil {
				return nil
			}
		}
		return noArtifact()
	})
	if errors.Is(err, ErrFailed) || errors.Is(err, ErrClosed) {
		return nil, err
	}
	if latest, _ := s.state.Load().projects[r.Project].latest(r); err != nil && latest == r {
		return nil, damaged("the content of artifact %s fails its seal", r.ID)
	}
	return content, err
}

func (p *project) live(id uuid.UUID, subject string, now time.Time) (*Record, error) {
	if err := checkLabel("data_subject_id", subject, MaxSubject); err != nil {
		return nil, err
	}
	if err := p.checkIntact(id); err != nil {
		return nil, err
	}
	r, ok := p.artifact(id)
	if !ok || r.Expired(now) || subject != "" && subject != r.Subject {
		return nil, noArtifact()
	}
	return r, nil
}

func (p *project) checkIntact(id uuid.UUID) error {
	if _, found := p.damaged[makeRef(artifactClass, id, p.Name)]; found {
		return damaged("the record or the key of artifact %s is lost", id)
	}
	return nil
}
