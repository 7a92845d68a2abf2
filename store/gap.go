package store

import (
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/google/uuid"
)

// gap marks a restore that could not learn all that was erased or revoked since its backup. The store then lacks
// those tombstones for good, so it cannot vouch for any backup from before the gap: one that does not hold its row.
//
// Restore gives every new store a gap, and only a carry that ends well takes it out again. Time spent in a fleet leaves one too.
type gap struct {
	BackupTaken time.Time `json:"backup_taken,omitzero"`
}

func newGap(backupTaken time.Time) edit {
	id := uuid.New()
	return plain(dbKey(gapSpace, string(id[:])), gap{backupTaken})
}

// findGaps looks for a gap that the old store has and the backup lacks.
func (c *carrier) findGaps() error {
	return c.old.db.view(func(txn *badger.Txn) error {
		return scan(txn, []byte{gapSpace}, "", func(e edit) error {
			inBackup, err := c.restored.db.has(e.key)
			c.carried.EarlierGap = c.carried.EarlierGap || !inBackup
			return err
		})
	})
}

// closeGap removes this restore's gap if the old store has handed on all that it ever knew. Its earlier gaps stay.
func (c *carrier) closeGap() error {
	if !c.carried.SameHistory || len(c.old.Damage()) > 0 {
		return nil
	}
	return c.restored.db.apply([]edit{{key: c.backup.gapKey}})
}
