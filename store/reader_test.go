package store

import (
	"testing"

	"github.com/dgraph-io/badger/v4"
)

func TestReadThatPanicsInAnIteratorSparesTheCommitter(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	wantError(t, b.db.view(func(txn *badger.Txn) error {
		txn.NewIterator(badger.IteratorOptions{})
		panic("a damaged table")
	}), ErrDamaged)
	b.create("ann", "a", "x")
}
