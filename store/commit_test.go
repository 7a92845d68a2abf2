package store

import (
	"os"
	"testing"
)

func TestFailedRemovalFailsOnlyItsRemover(t *testing.T) {
	b := newBench(t)
	toDelete := b.create("ann", "old", "x")
	kept := b.create("bob", "a", "x")

	// A key file that takes no writes lets the commit through, and stops the removal after it.
	writable := b.keys.file
	readOnly, err := os.Open(writable.Name())
	check(t, err)
	defer readOnly.Close()
	b.keys.file = readOnly

	if b.Delete(actor, toDelete.ID, toDelete.Version, "") == nil {
		t.Fatal("the remover was not told that the key is still there")
	}
	_, _, err = b.Put(actor, Put{ID: kept.ID, Expected: &kept.Version, Subject: "bob", Kind: KindFile})
	check(t, err)

	b.keys.file = writable
	b.reopen()
	_, _, err = b.Get(DefaultProject, kept.ID, "")
	check(t, err)
	_, _, err = b.Get(DefaultProject, toDelete.ID, "")
	wantError(t, err, ErrNotFound)
}
