package fusefs

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"spillway/store"
)

// mountForTest skips the test where there is no FUSE, except in CI.
func mountForTest(t *testing.T, source Source) *Mount {
	t.Helper()
	m, err := New(t.TempDir(), source, Options{Now: time.Now, Logger: slog.New(slog.DiscardHandler)})
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs FUSE: ", err)
	}
	check(t, err)
	return m
}

func TestFoldersGetTheirModeAmidWrites(t *testing.T) {
	s, err := store.Open(t.TempDir(), store.Options{})
	check(t, err)
	defer s.Close()
	r, _, err := s.Put(store.Actor{Project: store.DefaultProject}, store.Put{ID: uuid.New(), Subject: "ann", Kind: store.KindFile, Name: "plan"})
	check(t, err)

	for range 30 {
		m := mountForTest(t, slowSource{Tree: s.Tree(store.DefaultProject)})
		writing, stop := context.WithCancel(t.Context())
		var writer sync.WaitGroup
		writer.Go(func() {
			for writing.Err() == nil {
				m.Invalidate([]store.Change{{New: r}})
			}
		})
		// Root may enter a folder of any mode, so the test asks for the modes by which the kernel judges other users.
		modes, _ := exec.Command("sh", "-c", `cd "$0/ann/file" && stat --cached=always -c %a "$0" .. .`, m.Dir).CombinedOutput()
		stop()
		writer.Wait()
		check(t, m.Close())
		if string(modes) != "500\n500\n500\n" {
			t.Fatalf("the kernel has the modes %q", modes)
		}
	}
}
