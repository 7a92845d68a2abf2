package store

import (
	"maps"
	"time"
)

// A batch takes at most maxBatch writes. It also stops short of a transaction's size by
// maxWriteEdits, which no one write exceeds, so that each write is atomic.
const (
	maxBatch      = 128
	maxWriteEdits = 64
)

// Change says that a commit replaced Old with New. Either may be nil.
type Change struct {
	Project  string
	Old, New *Record
	// Cause is set if the store removed Old of its own accord.
	Cause Cause
	// Erased is set on a change of its own, which selects every version ever
	// opened of what an erasure removed, including versions long replaced.
	Erased func(*Record) bool
}

// Cause is why the store removed a record, as the audit trail names it.
type Cause string

// A record is swept for its age, and evicted for its project's total.
const (
	Swept   Cause = "retention.sweep"
	Evicted Cause = "log.evict"
)

// request is one write. Its function checks everything before it changes the
// batch, so that a refused write leaves no trace in the commit.
type request struct {
	stage func(*batch) error
	// removes is set if the removal that it stages is what its caller asked for.
	removes bool
	done    chan error
}

// batch is the commit being put together. Each write sees those before it.
type batch struct {
	*state
	store  *Store
	now    time.Time
	cloned map[string]bool

	edits          []edit
	changes        []Change
	pendingDeletes map[string]pendingDelete
	newKeys        []sealKey
	// atFloor is the refusal for writes that need disk space, if there is none to spare.
	atFloor error
}

// write runs stage on the committer and returns once its edits are on disk.
func (s *Store) write(stage func(*batch) error) error { return s.submit(&request{stage: stage}) }

// remove is write for a caller who must also learn whether the removal was carried out.
func (s *Store) remove(stage func(*batch) error) error {
	return s.submit(&request{stage: stage, removes: true})
}

func (s *Store) submit(req *request) error {
	req.done = make(chan error, 1)
	select {
	case s.writes <- req:
		return <-req.done
	case <-s.closing:
		return ErrClosed
	}
}

// commitLoop gathers the writes that arrived during one fsync into the next.
func (s *Store) commitLoop() {
	defer close(s.closed)
	for {
		select {
		case first := <-s.writes:
			s.commit(first)
		case <-s.closing:
			return
		}
	}
}

func (s *Store) commit(first *request) {
	if err := s.Failure(); err != nil {
		first.done <- err
		return
	}
	b := s.newBatch()
	requests := []*request{first}
	refusals := []error{first.stage(b)}
gather:
	for len(requests) < maxBatch && len(b.edits) <= editsPerTxn-maxWriteEdits && s.Failure() == nil {
		select {
		case req := <-s.writes:
			requests = append(requests, req)
			refusals = append(refusals, req.stage(b))
		default:
			break gather
		}
	}
	err := s.apply(b)
	var unfinished error
	if err == nil && len(b.pendingDeletes) > 0 {
		s.pendingDeletes = b.pendingDeletes
		if unfinished = s.finishDeletes(); unfinished != nil {
			s.opts.Logger.Warn("cannot finish a removal; will try again", "error", unfinished)
		}
	}
	for i, req := range requests {
		switch {
		case err != nil: // a refusal may rest on a write of this batch, so it falls with the batch
			refusals[i] = err
		case req.removes && refusals[i] == nil: // the other writes are on disk, whatever became of the removal
			refusals[i] = unfinished
		}
		req.done <- refusals[i]
	}
}

func (s *Store) newBatch() *batch {
	next := *s.state.Load()
	next.projects = maps.Clone(next.projects)
	next.settled = make(chan struct{})
	return &batch{
		state:          &next,
		store:          s,
		now:            s.now(),
		cloned:         map[string]bool{},
		pendingDeletes: map[string]pendingDelete{},
		atFloor:        s.disk.checkFloor(),
	}
}

// apply commits the batch and shows it to readers.
func (s *Store) apply(b *batch) error {
	if len(b.edits) == 0 && len(b.pendingDeletes) == 0 {
		return nil
	}
	if len(b.pendingDeletes) > 0 {
		maps.Copy(b.pendingDeletes, s.pendingDeletes)
		b.edits = append(b.edits, s.journal(b.pendingDeletes)...)
	}
	err := s.Failure()
	if err == nil {
		err = s.disk.makeRoom()
	}
	if err != nil {
		s.keys.free = append(s.keys.free, b.newKeys...)
		return err
	}
	if err := s.db.apply(b.edits); err != nil {
		return err
	}
	for _, change := range b.changes {
		if change.New == nil {
			continue
		}
		if err := s.keys.claim(change.New); err != nil {
			s.opts.Logger.Warn("cannot note a write in the key file", "error", err)
		}
	}
	s.state.Store(b.state)
	s.opts.OnChange(b.changes)
	close(b.settled)
	return nil
}

// Failure returns the ErrFailed that has ended the store's writes, if any.
func (s *Store) Failure() error { return s.db.failure.err() }

// edit returns the batch's own copy of a project, which it may change.
func (b *batch) edit(name string) (*project, error) {
	p, err := b.project(name)
	if err == nil && !b.cloned[name] {
		p = p.clone()
		b.projects[name], b.cloned[name] = p, true
	}
	return p, err
}

func (b *batch) newKey() (sealKey, error) {
	key, err := b.store.keys.take()
	if err == nil {
		b.newKeys = append(b.newKeys, key)
	}
	return key, err
}

// save stages r in place of old, which is nil for a new record.
func (b *batch) save(p *project, old, r *Record) {
	r.Revision++
	if old != nil {
		p.remove(old)
	}
	p.add(r)
	b.edits = append(b.edits, edit{key: dbKey(recordSpace, r.ref()), value: r.sealed()})
	b.changes = append(b.changes, Change{Project: p.Name, Old: old, New: r})
}

// spent reports whether a record of this ref was ever removed.
func (b *batch) spent(ref string) (bool, error) {
	_, inBatch := b.pendingDeletes[ref]
	_, earlier := b.store.pendingDeletes[ref]
	if inBatch || earlier {
		return true, nil
	}
	return b.store.db.has(dbKey(spentSpace, ref))
}
