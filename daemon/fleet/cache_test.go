package fleet

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"spillway/store"
)

func remoteLog(bytes int64) *store.Record {
	return &store.Record{Bytes: bytes, Log: &store.Log{Shipping: store.Shipping{Remote: &store.Remote{Object: &store.Object{ID: uuid.New()}}}}}
}

func plenty() int64 { return 1 << 50 }

func TestCacheIsBounded(t *testing.T) {
	dir := t.TempDir()
	cache := newLogCache(dir, plenty)
	defer cache.expire(0)
	fetches := func(logs ...*store.Record) (count int) {
		for _, log := range logs {
			file, err := cache.open(log, func(io.Writer) error { count++; return nil })
			if err != nil {
				t.Fatal(err)
			}
			file.Close()
		}
		return count
	}
	a, b, c, huge := remoteLog(maxCachedBytes/2), remoteLog(maxCachedBytes/2), remoteLog(1), remoteLog(2*maxCachedBytes)
	if got := [...]int{fetches(a, b, a, b, a), fetches(c, a), fetches(b), fetches(huge, huge), len(cache.logs)}; got != [...]int{2, 1, 1, 1, 1} {
		t.Errorf("fetches at each step, and logs held at the end: %v", got)
	}
	for range maxCachedLogs + 10 {
		fetches(remoteLog(1))
	}
	if named, _ := os.ReadDir(dir); len(cache.logs) != maxCachedLogs || len(named) > 0 {
		t.Errorf("%d logs are held, and these have names: %v", len(cache.logs), named)
	}
}

func TestLogLargerThanTheCacheStaysOnlyWhileItIsRead(t *testing.T) {
	cache, log := newLogCache(t.TempDir(), func() int64 { return 100 }), remoteLog(45)
	file, err := cache.open(log, func(io.Writer) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	file.Close()
	if cache.trim(); len(cache.logs) != 1 {
		t.Fatal("it was evicted just after a read")
	}
	cache.logs[log.Remote().Object.ID].used = time.Now().Add(-sweepEvery)
	if cache.trim(); len(cache.logs) != 0 {
		t.Error("it stays when idle")
	}
}

func TestErasureEndsAFetch(t *testing.T) {
	cache := newLogCache(t.TempDir(), plenty)
	_, err := cache.open(remoteLog(5), func(io.Writer) error {
		cache.erase(func(*store.Record) bool { return true })
		return nil
	})
	if !errors.Is(err, os.ErrNotExist) || len(cache.logs) > 0 {
		t.Errorf("the reader got %v, and %d logs are held", err, len(cache.logs))
	}
}

func TestFetchesThatRunTogetherShareTheDisksRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := newLogCache(t.TempDir(), func() int64 { return 100 })
		defer cache.expire(0)
		var begun atomic.Int64
		finish, results := make(chan struct{}), make(chan error)
		for _, bytes := range []int64{30, 30, 30, 51} {
			go func() {
				file, err := cache.open(remoteLog(bytes), func(io.Writer) error {
					begun.Add(1)
					<-finish
					return nil
				})
				file.Close()
				results <- err
			}()
		}
		if synctest.Wait(); begun.Load() != 2 {
			t.Errorf("%d fetches of 30 bytes have begun, with room for 100", begun.Load())
		}
		close(finish)
		if err := errors.Join(<-results, <-results, <-results, <-results); begun.Load() != 3 || !errors.Is(err, store.ErrCapacity) {
			t.Errorf("%d were fetched in the end, and the one that cannot fit got %v", begun.Load(), err)
		}
	})
}
