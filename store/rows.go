package store

import (
	"slices"

	"github.com/dgraph-io/badger/v4"
)

// A row is a Badger entry that has no seal. Backups and restores copy rows as they are.
var (
	// historySpaces hold the rows that say what has happened. They outlive a restore.
	historySpaces = []byte{spentSpace, auditSpace, tombstoneSpace, deletedLogSpace, gapSpace}
	// rowSpaces hold all the rows of a backup.
	rowSpaces = slices.Concat([]byte{projectSpace, credentialSpace}, historySpaces)
)

// scanRows hands the rows of some key spaces to use, at most size at a time. use may keep them.
func scanRows(txn *badger.Txn, spaces []byte, size int, use func([]edit) error) error {
	var rows []edit
	for _, space := range spaces {
		err := scan(txn, []byte{space}, "", func(e edit) error {
			// The value of a spent id is empty, and must not become nil, which would delete it.
			rows = append(rows, edit{slices.Clone(e.key), append([]byte{}, e.value...), e.expires})
			if len(rows) < size {
				return nil
			}
			full := rows
			rows = nil
			return use(full)
		})
		if err != nil {
			return err
		}
	}
	return use(rows)
}

// applyAboveFloor writes to a store that a restore is building, unless the disk is at its floor.
func applyAboveFloor(db *database, disk *disk, edits []edit) error {
	if err := disk.checkFloor(); err != nil {
		return err
	}
	return db.apply(edits)
}
