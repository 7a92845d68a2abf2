package store

import (
	"os"
	"testing"

	"github.com/google/uuid"
)

func TestFailedRemovalFailsOnlyItsRemover(t *testing.T) {
	b := newBench(t)
	toDelete := b.create("ann", "old", "x")
	put := Put{ID: uuid.New(), Subject: "bob", Kind: KindFile, Content: []byte("kept")}

	// A key file that takes no writes lets the commit through, and stops the removal after it.
	writable := b.keys.file
	readOnly, err := os.Open(writable.Name())
	check(t, err)
	defer readOnly.Close()
	b.keys.file = readOnly

	// Two requests in one batch: a second committer, which finds the put waiting, runs them.
	writer := &request{done: make(chan error, 1), stage: func(next *batch) error {
		p, _ := next.edit(DefaultProject)
		_, err := next.putVersion(actor, p, nil, put, put.digest())
		return err
	}}
	committer := &Store{opts: b.opts, db: b.db, disk: b.disk, keys: b.keys, writes: make(chan *request, 1)}
	committer.state.Store(b.current())
	removed := make(chan error)
	go func() { removed <- committer.Delete(actor, toDelete.ID, toDelete.Version, "") }()
	remover := <-committer.writes
	committer.writes <- writer
	committer.commit(remover)
	check(t, <-writer.done)
	if <-removed == nil {
		t.Fatal("the remover was not told that the key is still there")
	}

	b.keys.file = writable
	b.reopen()
	_, _, err = b.Get(DefaultProject, put.ID, "")
	check(t, err)
	_, _, err = b.Get(DefaultProject, toDelete.ID, "")
	wantError(t, err, ErrNotFound)
}
