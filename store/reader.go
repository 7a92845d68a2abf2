package store

import (
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"
)

// readers gives every read the transaction that was begun just after the last commit. A new one would wait for
// the sync of any commit in flight (see oracle.readTs in Badger). A read-only transaction is safe to share.
type readers struct {
	mu     sync.Mutex
	latest *sharedTxn // nil once closed
	// open counts the transactions that are not yet discarded.
	open sync.WaitGroup
}

type sharedTxn struct {
	*badger.Txn
	// users counts its reads, and one more while it is the latest.
	users int
}

// advance makes txn the one that reads get from now on. With nil they get ErrClosed.
func (r *readers) advance(txn *badger.Txn) {
	r.mu.Lock()
	previous := r.latest
	if r.latest = nil; txn != nil {
		r.latest = &sharedTxn{txn, 1}
		r.open.Add(1)
	}
	r.mu.Unlock()
	if previous != nil {
		r.release(previous)
	}
}

// acquire returns the latest transaction. Until it is released, Badger keeps every version that it can see.
func (r *readers) acquire() (txn *badger.Txn, release func(), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	shared := r.latest
	if shared == nil {
		return nil, nil, ErrClosed
	}
	shared.users++
	return shared.Txn, func() { r.release(shared) }, nil
}

func (r *readers) release(shared *sharedTxn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if shared.users--; shared.users == 0 {
		shared.discard()
		r.open.Done()
	}
}

// discard survives a read that Badger's panic on a damaged table cut short. That read has reported the damage, but may
// have left an iterator open, for which Discard panics too, and the last user is usually the committer.
func (t *sharedTxn) discard() {
	defer func() { _ = recover() }()
	t.Discard()
}

// close refuses new reads, and reports whether those in flight ended within a moment.
func (r *readers) close() (ended bool) {
	r.advance(nil)
	done := make(chan struct{})
	go func() {
		r.open.Wait()
		close(done)
	}()
	select {
	case <-done:
		return true
	case <-time.After(time.Second):
		return false
	}
}

// Hold keeps Badger from dropping any version that is current, or that the last commit replaced, until release. It never waits.
func (t Tree) Hold() (release func()) {
	_, release, err := t.store.db.readers.acquire()
	if err != nil {
		return func() {}
	}
	return release
}
