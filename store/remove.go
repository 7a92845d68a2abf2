package store

import (
	"slices"
	"strconv"
	"time"
)

// spentFor is how long the id of a removed log or an erased run stays spent. It outlasts any
// scan that read the side record before the removal, and would otherwise bring the record back.
const spentFor = 24 * time.Hour

// pendingDelete is a record whose removal is committed but not yet carried out. A removal can
// be larger than a transaction and reaches outside Badger, so a commit only journals it.
// finishDeletes does the rest, and does it again after a crash.
type pendingDelete struct {
	record *Record  // nil if unreadable
	slots  []uint32 // its key, unless that is gone already
	erased bool
	// failure is why its file would not go at the last try.
	failure error
}

// drop stages the removal of r. The caller also stages an audit entry.
func (b *batch) drop(p *project, r *Record, erased bool) *Change {
	p.remove(r)
	b.pendingDeletes[r.ref()] = pendingDelete{record: r, slots: []uint32{r.key.slot}, erased: erased}
	b.changes = append(b.changes, Change{Project: p.Name, Old: r})
	return &b.changes[len(b.changes)-1]
}

// dropDamaged stages the removal of a damaged record.
func (b *batch) dropDamaged(p *project, ref string) {
	b.pendingDeletes[ref] = p.damaged[ref]
	delete(p.damaged, ref)
}

// journal replaces the journal, in parts that stay under Badger's limit on a value.
func (s *Store) journal(pending map[string]pendingDelete) (edits []edit) {
	const refsPerPart = 50_000
	key := func() []byte { return dbKey(journalSpace, strconv.Itoa(len(edits))) }
	refs := make([][]byte, 0, len(pending))
	for ref := range pending {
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

// finishDeletes removes files first, because only a record that still unseals says where
// its file lies. A record whose file will not go stays pending until the next try.
func (s *Store) finishDeletes() error {
	if len(s.pendingDeletes) == 0 || s.Failure() != nil {
		return s.Failure()
	}
	var slots []uint32
	var edits []edit
	stuck := map[string]pendingDelete{}
	for ref, d := range s.pendingDeletes {
		if d.record != nil && !d.record.IsArtifact() {
			if d.failure = s.opts.RemoveFiles(d.record, d.erased); d.failure != nil {
				s.opts.Logger.Warn("cannot remove a file; will try again", "name", d.record.Name)
				stuck[ref] = d
				continue
			}
		}
		slots = append(slots, d.slots...)
		spent := edit{key: dbKey(spentSpace, ref), value: []byte{}}
		if ref[0] != artifactClass {
			spent.expires = uint64(s.now().Add(spentFor).Unix())
		}
		// A run that a limit removed may return, since a guest may yet send a log of it.
		if ref[0] != runClass || d.erased {
			edits = append(edits, spent)
		}
		edits = append(edits, edit{key: dbKey(recordSpace, ref)}, edit{key: dbKey(contentSpace, ref)})
	}
	if err := s.keys.renew(slots); err != nil {
		return err
	}
	// The slots now belong to others, whatever happens next.
	for ref, d := range s.pendingDeletes {
		if _, ok := stuck[ref]; !ok {
			s.pendingDeletes[ref] = pendingDelete{erased: d.erased}
		}
	}
	if err := s.disk.makeRoom(); err != nil {
		return err
	}
	if err := s.db.apply(append(edits, s.journal(stuck)...)); err != nil {
		return err
	}
	s.pendingDeletes = stuck
	s.churned.Store(true)
	return nil
}

// StuckLogs returns the removed logs whose files would not go, each with the reason. Every sweep tries them again.
func (s *Store) StuckLogs() (map[*Record]error, error) {
	stuck := map[*Record]error{}
	err := s.write(func(*batch) error {
		for _, d := range s.pendingDeletes {
			if d.failure != nil && d.record.Log != nil {
				stuck[d.record] = d.failure
			}
		}
		return nil
	})
	return stuck, err
}
