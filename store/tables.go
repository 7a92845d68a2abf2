package store

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/ristretto/v2/z"
)

// checkTables opens each of Badger's tables before Badger does. It would do so on
// goroutines of its own, where the panic that a damaged one causes cannot be recovered.
func checkTables(opts badger.Options) error {
	file, err := os.Open(filepath.Join(opts.Dir, badger.ManifestFilename))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, opts.ExternalMagicVersion, opts)
	if err != nil {
		return err
	}
	for id := range manifest.Tables {
		mapped, err := z.OpenMmapFile(table.NewFilename(id, opts.Dir), os.O_RDONLY, 0)
		if err != nil {
			return err
		}
		if _, err := table.OpenTable(mapped, table.Options{BlockSize: opts.BlockSize, ReadOnly: true}); err != nil {
			return err
		}
		if err := mapped.Close(-1); err != nil {
			return err
		}
	}
	return nil
}
