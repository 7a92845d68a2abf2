package fleet

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"spillway/daemon/home"
	"spillway/store"
	"spillway/store/bucket"
	"spillway/store/postgres"
)

// openServers returns a nil bucket if the settings name none.
func openServers(settings home.Fleet, onRemoved func(string, store.Cause, int)) (*postgres.DB, *checkedBucket, error) {
	url, err := settings.DatabaseURL()
	if err != nil {
		return nil, nil, err
	}
	var checked *checkedBucket
	if settings.Bucket != "" {
		opened, err := bucket.Open(settings.Bucket)
		if err != nil {
			return nil, nil, err
		}
		checked = &checkedBucket{Bucket: opened}
	}
	db, err := postgres.Open(url, onRemoved)
	return db, checked, err
}

// checkedBucket remembers how the bucket last answered. url, close, check, health and checkIsFleets take nil for a host that has none.
type checkedBucket struct {
	*bucket.Bucket

	mu       sync.Mutex
	fault    error
	answered time.Time
	// writeFailed is set by a write that failed, until another has been proved to work.
	writeFailed atomic.Bool
	// slowFailure is set for a while after a fetch that was slow to fail.
	slowFailure atomic.Pointer[error]
}

func (b *checkedBucket) url() string {
	if b == nil {
		return ""
	}
	return b.URL
}

func (b *checkedBucket) close() {
	if b != nil {
		b.Close()
	}
}

// check asks the bucket, unless it has just answered.
func (b *checkedBucket) check(ctx context.Context) error {
	const recently = 2 * time.Second
	if b == nil {
		return nil
	}
	b.mu.Lock()
	fresh := b.fault == nil && time.Since(b.answered) < recently
	b.mu.Unlock()
	if fresh {
		return nil
	}
	return b.note(b.Check(ctx))
}

// note takes the outcome of a request, and returns it.
func (b *checkedBucket) note(err error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		b.fault, b.answered = nil, time.Now()
	} else if errors.Is(err, store.ErrUnavailable) {
		b.fault = err
	}
	return err
}

// noteWrite is note for a write.
func (b *checkedBucket) noteWrite(err error) error {
	if errors.Is(err, store.ErrUnavailable) {
		b.writeFailed.Store(true)
	}
	return b.note(err)
}

// fetch fails at once just after one that waited in vain, so that a grep over many logs waits for a silent bucket only once.
func (b *checkedBucket) fetch(ctx context.Context, object *store.Object, to io.Writer) error {
	const slow, pause = 2 * time.Second, 5 * time.Second
	if failure := b.slowFailure.Load(); failure != nil {
		return *failure
	}
	began := time.Now()
	err := b.note(b.Get(ctx, object, to))
	if errors.Is(err, store.ErrUnavailable) && time.Since(began) > slow && b.slowFailure.CompareAndSwap(nil, &err) {
		time.AfterFunc(pause, func() { b.slowFailure.Store(nil) })
	}
	return err
}

// checkIsFleets refuses another bucket than the fleet's, and the lack of one where the fleet has one.
func (b *checkedBucket) checkIsFleets(db *postgres.DB) error {
	if theirs := db.Bucket(); theirs != "" && theirs != b.url() {
		return postgres.OtherBucket(theirs)
	}
	return nil
}

// readyToWrite proves writes before the bucket becomes the fleet's, so that a wrong one is not recorded.
// It does so again after a failure, so that an outage does not fill the database with uploads that never began.
func (b *checkedBucket) readyToWrite(ctx context.Context, db *postgres.DB) error {
	if err := b.checkIsFleets(db); err != nil {
		return err
	}
	isFirst := db.Bucket() == ""
	if !isFirst && !b.writeFailed.Load() {
		return nil
	}
	if err := b.proveWrites(ctx); err != nil {
		return err
	}
	return db.UseBucket(b.URL)
}

func (b *checkedBucket) proveWrites(ctx context.Context) error {
	if err := b.check(ctx); err != nil { // some servers make a missing bucket at the first write
		return err
	}
	if err := b.noteWrite(b.CheckWrites(ctx)); err != nil {
		return err
	}
	b.writeFailed.Store(false)
	return nil
}

// health is check for a status. After a failed upload it also tries a write, since a key may be allowed only to read.
func (b *checkedBucket) health(ctx context.Context) error {
	if b == nil || !b.writeFailed.Load() {
		return b.check(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return b.proveWrites(ctx)
}
