package store

import (
	"errors"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
)

var actor = Actor{Project: DefaultProject, Principal: uuid.New()}

// bench is a store on a clock that moves only when told.
type bench struct {
	*Store
	t       testing.TB
	dir     string
	clock   atomic.Int64
	removed func(log *Record, shred bool) error
}

func newBench(t testing.TB) *bench {
	b := &bench{t: t, dir: t.TempDir(), removed: func(*Record, bool) error { return nil }}
	b.clock.Store(time.Now().UnixNano())
	b.open()
	t.Cleanup(func() { check(t, b.Close()) })
	return b
}

func (b *bench) open() {
	var err error
	b.Store, err = Open(b.dir, Options{
		Now:       func() time.Time { return time.Unix(0, b.clock.Load()) },
		RemoveLog: func(log *Record, shred bool) error { return b.removed(log, shred) },
	})
	check(b.t, err)
}

func (b *bench) reopen() {
	check(b.t, b.Close())
	b.open()
}

// copyDir takes the files as a crash at this moment would leave them.
func (b *bench) copyDir() string {
	dir := b.t.TempDir()
	check(b.t, os.Remove(b.dir+"/"+ballastFile))
	check(b.t, os.CopyFS(dir, os.DirFS(b.dir)))
	return dir
}

func (b *bench) pass(d time.Duration) { b.clock.Add(int64(d)) }

func (b *bench) create(subject, name, content string) *Record {
	r, _, err := b.Put(actor, Put{ID: uuid.New(), Subject: subject, Kind: KindFile, Name: name, Content: []byte(content)})
	check(b.t, err)
	return r
}

func (b *bench) saveLog(name, subject string, size int64, running bool) *Record {
	r, err := b.SaveLog(actor, LogState{Name: name, Subject: subject, Bytes: size, Started: b.now(), Ended: b.now(), Log: Log{Running: running}})
	check(b.t, err)
	return r
}

func (b *bench) operations() (trail []string) {
	entries, err := b.Audit(DefaultProject, uuid.Nil, 1000)
	check(b.t, err)
	for _, e := range entries {
		trail = append(trail, e.Operation)
	}
	return trail
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v", err, kind)
	}
}
