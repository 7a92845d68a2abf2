package store

import (
	"errors"
	"os"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/google/uuid"

	"spillway/spill/history"
)

var actor = Actor{Project: DefaultProject, Principal: uuid.New()}

// bench is a store on a clock that moves only when told.
type bench struct {
	*Store
	t            testing.TB
	dir          string
	clock, order atomic.Int64
	removed      func(log *Record, erased bool) error
	committed    func()
	// syncFault is what syncing removals returns.
	syncFault error
}

func newBench(t testing.TB) *bench {
	b := &bench{t: t, dir: t.TempDir(), removed: func(*Record, bool) error { return nil }, committed: func() {}}
	b.clock.Store(time.Now().UnixNano())
	b.open()
	t.Cleanup(func() { check(t, b.Close()) })
	return b
}

func (b *bench) open() {
	var err error
	b.Store, err = Open(b.dir, Options{
		Now: func() time.Time { return time.Unix(0, b.clock.Load()) },
		RemoveFiles: func(r *Record, mode RemoveMode) error {
			if r.Log == nil {
				return nil
			}
			return b.removed(r, mode.Erased)
		},
		SyncRemovals: func(string) error { return b.syncFault },
		OnChange:     func([]Change) { b.committed() },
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
	check(b.t, os.RemoveAll(b.dir+"/"+ballastFile))
	check(b.t, os.CopyFS(dir, os.DirFS(b.dir)))
	return dir
}

func (b *bench) pass(d time.Duration) { b.clock.Add(int64(d)) }

func (b *bench) create(subject, name, content string) *Record {
	r, _, err := b.Put(actor, Put{ID: uuid.New(), Subject: subject, Kind: KindFile, Name: name, Content: []byte(content)})
	check(b.t, err)
	return r
}

// run is a command of a subject that starts and ends now.
func (b *bench) run(id, subject string) Run {
	return Run{Run: history.Run{ID: id, Order: b.order.Add(1), Subject: subject, Started: b.now(), End: &history.End{Time: b.now()}}}
}

// saveLog gives the log a run of the same name.
func (b *bench) saveLog(name, subject string, size int64, running bool) *Record {
	check(b.t, b.SaveRun(actor, b.run(name, subject), []LogState{{Name: name, Bytes: size, Ended: b.now(), Log: Log{Running: running}}}))
	r, err := b.Log(DefaultProject, name)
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

func TestRecordFillsItsSizeClass(t *testing.T) {
	if size := unsafe.Sizeof(Record{}); size > 208 {
		t.Errorf("a record takes %d bytes, so Go allocates 224 or more for each", size)
	}
}

func TestRecordsShareTheirLabels(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	for _, author := range []uuid.UUID{{1}, {2}, {1}, {2}} {
		_, _, err := b.Put(Actor{Project: DefaultProject, Principal: author}, Put{ID: uuid.New(), Subject: "ann", Kind: KindFile})
		check(t, err)
	}
	for _, when := range []string{"as they are put", "after a start"} {
		page, _, err := b.List(DefaultProject, Query{})
		check(t, err)
		authors := map[*Labels]uuid.UUID{}
		for _, r := range page {
			authors[r.Labels] = r.Author
		}
		if len(authors) != 2 {
			t.Errorf("%s, four records of two authors have the labels %v", when, authors)
		}
		check(t, b.Close())
		b.open()
	}
}
