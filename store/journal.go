package store

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"
)

// pendingDelete is a record whose removal is committed but not yet carried out.
type pendingDelete struct {
	record *Record  // nil if unreadable
	slots  []uint32 // its key, unless that is gone already
	erased bool
	// failure is why its file would not go at the last try.
	failure error
}

// removal is the records that one write dropped. It can be larger than a transaction and reaches outside Badger,
// so the commit only journals it. finish does the rest, off the committer, and does it again after a crash.
type removal struct {
	// turn is held by whoever is finishing it. Its writer holds it from the start.
	turn sync.Mutex
	// tried closes once its writer has done what it can, whatever is left.
	tried chan struct{}
	// journal holds the keys of its entries in Badger. It belongs to the holder of turn.
	journal [][]byte
	// left holds the pending deletes, by ref. The map is replaced and never changed, so anyone may read it.
	left atomic.Pointer[map[string]pendingDelete]
}

// newRemoval returns a removal whose turn the caller holds.
func newRemoval(deletes map[string]pendingDelete, journal [][]byte) *removal {
	rm := &removal{tried: make(chan struct{}), journal: journal}
	rm.turn.Lock()
	rm.left.Store(&deletes)
	return rm
}

func (rm *removal) pending() map[string]pendingDelete { return *rm.left.Load() }

func (rm *removal) holds(ref string) bool {
	_, found := rm.pending()[ref]
	return found
}

// endFirstTurn gives up the turn that newRemoval took.
func (rm *removal) endFirstTurn() {
	close(rm.tried)
	rm.turn.Unlock()
}

// journalEntries lists the refs, in parts that stay under Badger's limit on a value.
func journalEntries(deletes map[string]pendingDelete) (edits []edit, keys [][]byte) {
	const refsPerPart = 50_000
	refs := make([][]byte, 0, len(deletes))
	for ref := range deletes {
		refs = append(refs, []byte(ref))
	}
	for part := range slices.Chunk(refs, refsPerPart) {
		key := dbKey(journalSpace, uuid.NewString())
		edits, keys = append(edits, plain(key, part)), append(keys, key)
	}
	return edits, keys
}

// journalDrops makes a removal of what the write just staged has dropped. It returns nil if that is nothing.
func (b *batch) journalDrops() *removal {
	if len(b.pendingDeletes) == 0 {
		return nil
	}
	entries, keys := journalEntries(b.pendingDeletes)
	rm := newRemoval(b.pendingDeletes, keys)
	b.edits, b.removals, b.pendingDeletes = append(b.edits, entries...), append(b.removals, rm), map[string]pendingDelete{}
	return rm
}

// removals is the set of those that are committed and not finished.
type removals struct {
	mu  sync.Mutex
	set map[*removal]bool
}

func (r *removals) add(rm *removal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.set == nil {
		r.set = map[*removal]bool{}
	}
	r.set[rm] = true
}

func (r *removals) delete(rm *removal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.set, rm)
}

func (r *removals) list() []*removal {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.set))
}

func (r *removals) hold(ref string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for rm := range r.set {
		if rm.holds(ref) {
			return true
		}
	}
	return false
}

// all yields every pending delete, with its ref.
func (r *removals) all(yield func(string, pendingDelete) bool) {
	for _, rm := range r.list() {
		for ref, d := range rm.pending() {
			if !yield(ref, d) {
				return
			}
		}
	}
}
