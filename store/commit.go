package store

import (
	"errors"
	"maps"
	"slices"
	"sync"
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
	// CutOffs comes with Erased. The erasure answers only when the work that OnChange adds to it is done.
	CutOffs *sync.WaitGroup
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
	// removal is what stage dropped, if anything. Its writer finishes it.
	removal *removal
	done    chan error
}

// batch is the commit being put together. Each write sees those before it.
type batch struct {
	*state
	store  *Store
	now    time.Time
	cloned map[string]bool

	edits   []edit
	changes []Change
	// pendingDeletes holds the drops of the write being staged, and removals those of the writes before it.
	pendingDeletes map[string]pendingDelete
	removals       []*removal
	newKeys        []sealKey
	// atFloor is the refusal for writes that need disk space, if there is none to spare.
	atFloor error
}

// write runs stage on the committer and returns once its edits are on disk. They stay so, whatever becomes of any removal among them.
func (s *Store) write(stage func(*batch) error) error {
	rm, err := s.submit(stage)
	if rm != nil {
		if err := s.finishOwn(rm); err != nil {
			s.opts.Logger.Warn("cannot finish a removal; will try again", "error", err)
		}
	}
	return err
}

// remove is write for a caller who must also learn whether the removal was carried out.
func (s *Store) remove(stage func(*batch) error) error {
	rm, err := s.submit(stage)
	if rm != nil {
		return errors.Join(err, s.finishOwn(rm))
	}
	return err
}

// notYetError refuses a write that must wait for a removal. submit stages it again once the channel closes.
type notYetError chan struct{}

func (notYetError) Error() string { return "a removal is under way" }

// submit returns the removal that the write committed, if any.
func (s *Store) submit(stage func(*batch) error) (*removal, error) {
	for {
		req := &request{stage: stage, done: make(chan error, 1)}
		select {
		case s.writes <- req:
		case <-s.closing:
			return nil, ErrClosed
		}
		err := <-req.done
		ready, notYet := errors.AsType[notYetError](err)
		if !notYet {
			return req.removal, err
		}
		<-ready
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
	refusals := []error{b.add(first)}
gather:
	for len(requests) < maxBatch && len(b.edits) <= editsPerTxn-maxWriteEdits && s.Failure() == nil {
		select {
		case req := <-s.writes:
			requests = append(requests, req)
			refusals = append(refusals, b.add(req))
		default:
			break gather
		}
	}
	err := s.apply(b)
	for i, req := range requests {
		if err != nil { // a refusal may rest on a write of this batch, so it falls with the batch
			refusals[i], req.removal = err, nil
		}
		req.done <- refusals[i]
	}
}

// add stages one write.
func (b *batch) add(req *request) error {
	refusal := req.stage(b)
	req.removal = b.journalDrops()
	return refusal
}

func (s *Store) newBatch() *batch {
	next := *s.state.Load()
	next.projects = maps.Clone(next.projects)
	next.announcing = next.stillAnnouncing()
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
	if len(b.edits) == 0 {
		return nil
	}
	err := s.Failure()
	if err == nil {
		err = s.disk.makeRoom()
	}
	if err != nil {
		s.keys.putBack(b.newKeys)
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
	for _, rm := range b.removals {
		s.unfinished.add(rm)
	}
	s.publish(b)
	return nil
}

// publish shows a committed batch to the mounts, and once they have heard of its changes, to everyone.
func (s *Store) publish(b *batch) {
	for name := range b.cloned {
		b.announcing[name] = newAnnouncement(s.state.Load().projects[name])
	}
	s.state.Store(b.state)
	if len(b.changes) > 0 {
		s.opts.OnChange(b.changes)
	}
	for name := range b.cloned {
		b.announcing[name].end()
	}
}

// Failure returns the ErrFailed that has ended the store's writes, if any.
func (s *Store) Failure() error { return s.db.failure.err() }

// edit returns the batch's own copy of a project, which it may change. A write calls it before it changes
// anything, because it is staged afresh if the project turns out to be reserved.
func (b *batch) edit(name string) (*project, error) {
	if err := b.store.reserved.check(name); err != nil {
		return nil, err
	}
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
	_, inWrite := b.pendingDeletes[ref]
	inBatch := slices.ContainsFunc(b.removals, func(rm *removal) bool { return rm.holds(ref) })
	if inWrite || inBatch || b.store.unfinished.hold(ref) {
		return true, nil
	}
	return b.store.db.has(dbKey(spentSpace, ref))
}
