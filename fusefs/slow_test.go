package fusefs

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"spillway/store"
)

// slowSource blocks every read of a file that is named in slow.
type slowSource struct {
	store.Tree
	slow     map[string]bool
	logFile  string
	reached  chan string
	released chan struct{}
}

func (s slowSource) wait(r *store.Record) {
	if s.slow[r.Name] {
		s.reached <- r.Name
		<-s.released
	}
}

func (s slowSource) Content(r *store.Record) ([]byte, error) {
	s.wait(r)
	return s.Tree.Content(r)
}

func (s slowSource) OpenLog(r *store.Record) (*os.File, error) {
	s.wait(r)
	return os.Open(s.logFile)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSlowReadDelaysOnlyItsReader(t *testing.T) {
	var mount atomic.Pointer[Mount]
	s, err := store.Open(t.TempDir(), store.Options{OnChange: func(changes []store.Change) {
		if m := mount.Load(); m != nil {
			m.Invalidate(changes)
		}
	}})
	check(t, err)
	defer s.Close()
	source := slowSource{
		Tree: s.Tree(store.DefaultProject), slow: map[string]bool{"replaced": true, "erased": true, "finished": true, "running": true},
		logFile: filepath.Join(t.TempDir(), "log"), reached: make(chan string, 100), released: make(chan struct{}),
	}
	check(t, os.WriteFile(source.logFile, []byte("log"), 0o600))
	m := mountForTest(t, source)
	defer m.Close()
	mount.Store(m)
	release := sync.OnceFunc(func() { close(source.released) })
	defer release()
	defer time.AfterFunc(time.Minute, func() {
		t.Error("somebody waited for another's read")
		release()
	}).Stop()

	by := store.Actor{Project: store.DefaultProject}
	put := func(subject, name string) *store.Record {
		r, _, err := s.Put(by, store.Put{ID: uuid.New(), Subject: subject, Kind: store.KindFile, Name: name, Content: []byte("first")})
		check(t, err)
		return r
	}
	saveLog := func(name string, running bool) {
		var run store.Run
		run.ID, run.Subject, run.Started = name, "ann", time.Now()
		check(t, s.SaveRun(by, run, []store.LogState{{Name: name, Bytes: 3, Ended: time.Now(), Log: store.Log{Running: running}}}))
	}
	// A process must not open files in its own mount, so another one looks.
	look := func(script string) chan string {
		output := make(chan string, 1)
		go func() {
			got, _ := exec.Command("sh", "-c", `cd "$0"; `+script, m.Dir).Output()
			output <- string(got)
		}()
		return output
	}
	want := func(output chan string, want string) {
		t.Helper()
		if got := <-output; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	replaced := put("ann", "replaced")
	put("bob", "erased")
	saveLog("finished", false)
	saveLog("running", true)
	artifactReader, erasedReader := look("cat ann/file/replaced"), look("cat bob/file/erased")
	logReader, statReader := look("cat ann/log/finished"), look("stat -c %s ann/log/running")
	for waiting := map[string]bool{}; len(waiting) < len(source.slow); {
		waiting[<-source.reached] = true
	}

	// Each of these writes makes stale something that a blocked reader is using.
	put("ann", "other")
	saveLog("other", false)
	_, _, err = s.Put(by, store.Put{ID: replaced.ID, Expected: &replaced.Version, Subject: "ann", Kind: store.KindFile, Name: "new", Content: []byte("second")})
	check(t, err)
	_, err = s.Erase(by, store.Selector{Subject: "bob"})
	check(t, err)
	want(erasedReader, "")
	want(look("cat ann/file/other ann/log/other ann/file/new; ls ann/log"), "firstlogsecondfinished\nother\n")

	release()
	want(artifactReader, "first")
	want(logReader, "log")
	want(statReader, "3\n")
}
