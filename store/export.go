package store

import (
	"errors"
	"sync"

	"github.com/dgraph-io/badger/v4"
)

// Snapshot is the store as of one moment. Close it promptly: until then Badger keeps what has been replaced.
type Snapshot struct {
	store *Store
	state *state
	// txn reads what is not sealed, and keeps Badger from dropping the versions that Content looks for.
	txn     *badger.Txn
	release func()
}

// snapshot runs on the committer, the one place where Badger and the published state are sure to agree.
func (s *Store) snapshot() (*Snapshot, error) {
	txn, release, err := s.db.beginRead()
	if err != nil {
		return nil, err
	}
	return &Snapshot{s, s.state.Load(), txn, sync.OnceFunc(release)}, nil
}

// Close releases the snapshot.
func (v *Snapshot) Close() { v.release() }

// Check refuses a record that an erasure may have taken since the snapshot.
func (v *Snapshot) Check(r *Record) error {
	now := v.store.projectOrEmpty(r.Project)
	if _, ok := now.latest(r); !ok && now.erasures != v.state.projects[r.Project].erasures {
		return refuse(ErrConflict, "an erasure overtook this snapshot; try again")
	}
	return nil
}

// Content returns an artifact's bytes as of the snapshot.
func (v *Snapshot) Content(r *Record) ([]byte, error) {
	if err := v.Check(r); err != nil {
		return nil, err
	}
	content, err := v.store.Content(r)
	if errors.Is(err, ErrNotFound) {
		return nil, damaged("the content of artifact %s fails its seal", r.ID)
	}
	return content, err
}

// Export is a snapshot of the records that a Selector picked.
type Export struct {
	*Snapshot
	Artifacts, Logs, Runs []*Record
}

// Export takes a snapshot and audits it. The caller reads each artifact's content in turn.
func (s *Store) Export(by Actor, sel Selector) (*Export, error) {
	var e Export
	err := s.write(func(b *batch) error {
		if err := s.reserved.check(by.Project); err != nil { // the mounts may not have heard of its removal yet
			return err
		}
		p, err := s.state.Load().project(by.Project)
		if err != nil {
			return err
		}
		if e.Snapshot, err = s.snapshot(); err != nil {
			return err
		}
		for _, r := range p.selected(sel) {
			switch {
			case r.Log != nil:
				e.Logs = append(e.Logs, r)
			case r.Run != nil:
				e.Runs = append(e.Runs, r)
			default:
				e.Artifacts = append(e.Artifacts, r)
			}
		}
		b.audit(by, "export", int64(len(e.Artifacts)+len(e.Logs)+len(e.Runs)))
		return nil
	})
	if err != nil && e.Snapshot != nil {
		e.Close()
	}
	return &e, err
}
