package store

import (
	"slices"
	"strconv"
	"time"
)

// spentLogFor outlasts any scan that read a log's side record before the log was removed.
const spentLogFor = 24 * time.Hour

// doom is a record on its way out. A removal can be larger than a transaction
// and reaches outside Badger, so a commit only journals it; reap does the rest,
// and does it again after a crash.
type doom struct {
	record *Record  // nil if unreadable
	slots  []uint32 // its key, unless that is gone already
	shred  bool
}

// drop stages the removal of r. The caller also stages an audit entry.
func (b *batch) drop(p *project, r *Record, shred bool) *Change {
	p.remove(r)
	b.doomed[r.ref()] = doom{r, []uint32{r.key.slot}, shred}
	b.changes = append(b.changes, Change{Project: p.Name, Old: r})
	return &b.changes[len(b.changes)-1]
}

// dropLost stages the removal of a damaged record.
func (b *batch) dropLost(p *project, ref string) {
	b.doomed[ref] = p.lost[ref]
	delete(p.lost, ref)
}

// journal replaces the journal, in parts that stay under Badger's limit on a value.
func (s *Store) journal(doomed map[string]doom) (edits []edit) {
	const refsPerPart = 50_000
	key := func() []byte { return dbKey(journalSpace, strconv.Itoa(len(edits))) }
	refs := make([][]byte, 0, len(doomed))
	for ref := range doomed {
		refs = append(refs, []byte(ref))
	}
	for part := range slices.Chunk(refs, refsPerPart) {
		edits = append(edits, plain(key(), part))
	}
	s.journalParts = max(s.journalParts, len(edits))
	for len(edits) < s.journalParts {
		edits = append(edits, edit{key: key()})
	}
	return edits
}

// reap removes files first, because only a record that still unseals says where
// its file lies. A log whose file will not go stays doomed until the next try.
func (s *Store) reap() error {
	if len(s.doomed) == 0 || s.Failure() != nil {
		return s.Failure()
	}
	var slots []uint32
	var edits []edit
	stuck := map[string]doom{}
	for ref, d := range s.doomed {
		if d.record != nil && d.record.Log != nil {
			if err := s.opts.RemoveLog(d.record, d.shred); err != nil {
				s.opts.Logger.Warn("cannot remove a log's file; will try again", "log", d.record.Name)
				stuck[ref] = d
				continue
			}
		}
		slots = append(slots, d.slots...)
		spent := edit{key: dbKey(spentSpace, ref), value: []byte{}}
		if ref[0] == logClass {
			spent.expires = uint64(s.now().Add(spentLogFor).Unix())
		}
		edits = append(edits, spent, edit{key: dbKey(recordSpace, ref)}, edit{key: dbKey(contentSpace, ref)})
	}
	if err := s.keys.renew(slots); err != nil {
		return err
	}
	// The slots now belong to others, whatever happens next.
	for ref := range s.doomed {
		if _, ok := stuck[ref]; !ok {
			s.doomed[ref] = doom{}
		}
	}
	if err := s.disk.makeRoom(); err != nil {
		return err
	}
	if err := s.db.apply(append(edits, s.journal(stuck)...)); err != nil {
		return err
	}
	s.doomed = stuck
	s.churned.Store(true)
	return nil
}
