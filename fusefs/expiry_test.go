package fusefs

import (
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"spillway/store"
)

type artifactsOnly struct{ store.Tree }

func (artifactsOnly) OpenLog(*store.Record) (*os.File, error) { return nil, os.ErrNotExist }

// The rest of the file system is tested through the binary, whose clock cannot be set.
func TestExpiryReachesTheKernelsCaches(t *testing.T) {
	var ahead atomic.Int64
	var mount atomic.Pointer[Mount]
	now := func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	s, err := store.Open(t.TempDir(), store.Options{Now: now, OnChange: func(changes []store.Change) {
		if m := mount.Load(); m != nil {
			m.Invalidate(changes)
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	m, err := New(t.TempDir(), artifactsOnly{s.Tree(store.DefaultProject)}, Options{Now: now, Logger: slog.New(slog.DiscardHandler)})
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs FUSE: ", err)
	} else if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	mount.Store(m)
	// A process must not open files in its own mount, so another one looks.
	look := func(script, want string) {
		t.Helper()
		if got, _ := exec.Command("sh", "-c", `cd "$0"; `+script, m.Dir).Output(); string(got) != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
	put := func(name string) *store.Record {
		r, _, err := s.Put(store.Actor{Project: store.DefaultProject}, store.Put{ID: uuid.New(), Subject: "ann", Kind: store.KindFile, Name: name, Content: []byte("x")})
		if err != nil {
			t.Fatal(err)
		}
		return r
	}

	put("early")
	r := put("late")
	look("cat ann/file/early", "x")
	const left = 2 * time.Second
	ahead.Store(int64(time.Until(r.Expires.Time()) - left))
	look("cat ann/file/late", "x")
	time.Sleep(r.Expires.Time().Sub(now()))
	look("stat ann/file/late; cat ann/file/late ann/file/early", "")
	look("ls", "")

	ahead.Store(0)
	look("ls -R ann >/dev/null; ls ann/file", "early\nlate\n")
	ahead.Store(int64(time.Until(r.Expires.Time())))
	if err := errors.Join(s.Sweep(), m.Check()); err != nil {
		t.Fatal(err)
	}
	look("ls; ls ann/file; stat ann", "")
}
