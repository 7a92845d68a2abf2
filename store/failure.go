package store

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
)

// failure is the first write to Badger that went wrong. None may follow it: after a failed sync the
// kernel calls the pages clean, so a later sync would succeed and leave a hole before its own bytes.
type failure struct {
	once     sync.Once
	happened chan struct{}
	cause    error
}

func newFailure() *failure { return &failure{happened: make(chan struct{})} }

// set returns the first failure, which may be an earlier one than cause.
func (f *failure) set(cause error) error {
	f.once.Do(func() {
		f.cause = fmt.Errorf("%w: %s", ErrFailed, firstLine(cause))
		close(f.happened)
	})
	return f.cause
}

// err is nil until a write has failed.
func (f *failure) err() error {
	select {
	case <-f.happened:
		return f.cause
	default:
		return nil
	}
}

// unlessFailed runs a call that makes Badger write, and does not wait for one that will never return: see badgerLog.
func (f *failure) unlessFailed(write func() error) error {
	if err := f.err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- write() }()
	select {
	case err := <-done:
		return err
	case <-f.happened:
		return f.cause
	}
}

// badgerLog hears of the errors that Badger does not return. Its other messages repeat
// an error that it also returns, or are about damage that the seals find, and some print keys.
type badgerLog struct {
	failure *failure
	logger  *slog.Logger
	warned  sync.Once
}

// How those messages start, in Badger's value.go, db.go and levels.go. The argument of each is the error.
const (
	valueLogSyncFailed = "Error while curlf sync"
	flushFailed        = "error flushing memtable"
	compactionFailed   = "While running doCompact"
)

func (l *badgerLog) Errorf(format string, args ...any) {
	switch {
	case strings.HasPrefix(format, valueLogSyncFailed):
		_ = l.failure.set(fmt.Errorf("cannot sync the value log: %s", fmt.Sprint(args...)))
		// This is Badger's one writing goroutine. If it went on, it would point the keys at values that are not
		// on disk, in place of those that are, and a garbage collection would then delete the good copies.
		select {}
	case strings.HasPrefix(format, flushFailed):
		// The write-ahead log still has everything. But Badger tries again for ever, and meanwhile writes and Close hang.
		_ = l.failure.set(fmt.Errorf("cannot write a table: %s", fmt.Sprint(args...)))
	}
}

// Warningf tells of a failed compaction once. That keeps the files it would have replaced, and is tried again many times a second.
func (l *badgerLog) Warningf(format string, args ...any) {
	if strings.HasPrefix(format, compactionFailed) {
		l.warned.Do(func() {
			l.logger.Warn("Badger cannot compact its tables, and will try again", "error", firstLine(fmt.Sprint(args...)))
		})
	}
}

func (*badgerLog) Infof(string, ...any)  {}
func (*badgerLog) Debugf(string, ...any) {}
