package store

import (
	"errors"

	"github.com/dgraph-io/badger/v4"
)

// Snapshot is the store as of one moment. Close it promptly: until then Badger keeps what has been replaced.
type Snapshot struct {
	store *Store
	state *state
	// txn reads what is not sealed, and keeps Badger from dropping the versions that Content looks for.
	txn *badger.Txn
}

// snapshot runs on the committer, the one place where Badger and the published state are sure to agree.
func (s *Store) snapshot() *Snapshot {
	return &Snapshot{s, s.state.Load(), s.db.NewTransaction(false)}
}

// Close releases the snapshot.
func (v *Snapshot) Close() { v.txn.Discard() }

// Check refuses a record that an erasure may have taken since the snapshot.
func (v *Snapshot) Check(r *Record) error {
	now := v.store.current().projects[r.Project]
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
		p, err := s.state.Load().project(by.Project)
		if err != nil {
			return err
		}
		e.Snapshot = s.snapshot()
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
