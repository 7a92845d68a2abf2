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

// unlessFailed runs a call that makes Badger write, and does not wait for one that badgerLog has stopped.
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

// badgerLog hears of the errors that Badger does not return. Only a failed sync of the value log puts data at risk.
// A failed flush or compaction keeps the files that it would have replaced, and is tried again.
type badgerLog struct {
	failure *failure
	logger  *slog.Logger

	mu   sync.Mutex
	last string // the format of the last message passed on
}

// valueLogSyncFailed starts the message, in Badger's value.go, whose argument is the error of msync.
const valueLogSyncFailed = "Error while curlf sync"

func (l *badgerLog) Errorf(format string, args ...any) {
	if strings.HasPrefix(format, valueLogSyncFailed) {
		_ = l.failure.set(fmt.Errorf("cannot sync the value log: %v", fmt.Sprint(args...)))
		// This is Badger's one writing goroutine. If it went on, it would point the keys at values that are not
		// on disk, in place of those that are, and a garbage collection would then delete the good copies.
		select {}
	}
	l.Warningf(format, args...)
}

// Warningf passes on what goes wrong with a flush or a compaction, once however often it is tried.
// Badger's other messages repeat an error that it also returns, and some of them print keys.
func (l *badgerLog) Warningf(format string, args ...any) {
	if !strings.Contains(format, "flushing memtable") && !strings.Contains(format, "running doCompact") {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if format != l.last {
		l.last = format
		l.logger.Warn("Badger cannot write a table, and will try again", "error", machineFault(fmt.Sprint(args...)))
	}
}

func (*badgerLog) Infof(string, ...any)  {}
func (*badgerLog) Debugf(string, ...any) {}
