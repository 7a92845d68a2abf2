package store

import (
	"errors"
	"slices"
)

var errOldStoreStands = errors.New("the file belongs to a store that has not been replaced yet")

// removeFiles is the restored store's hook during the carry. It deletes only the copies that came from the backup.
// The restore may yet be refused, so the removal of an old store's file stays pending, for the next Open to finish.
func (c *carrier) removeFiles(r *Record, _ RemoveMode) error {
	switch {
	case c.removeLater[r.ref()]:
		return errOldStoreStands
	case r.Log != nil:
		return c.removeCopy(r)
	}
	return nil
}

// deletedLogs drops from the restored store the logs that someone has deleted since the backup.
func (c *carrier) deletedLogs() error {
	for name, restored := range c.restored.current().projects {
		deleted, err := c.old.deletedAmong(restored)
		if err != nil {
			return err
		}
		c.carried.DeletedLogs += len(deleted)
		if err := c.dropFromBackup(name, deleted); err != nil {
			return err
		}
	}
	return nil
}

// deletedAmong returns those logs of another store's project that DeleteLog has removed from this store.
func (s *Store) deletedAmong(other *project) (map[*Record]bool, error) {
	deleted := map[*Record]bool{}
	for log := range ascending(other.logs) {
		if found, err := s.db.has(dbKey(deletedLogSpace, log.ref())); err != nil {
			return nil, err
		} else if found {
			deleted[log] = true
		}
	}
	return deleted, nil
}

// runsAndLogs keeps the old store's entries, since their files stay where they lie, and only an entry can lead an erasure to a spill_dir.
func (c *carrier) runsAndLogs() error {
	// The backup may be the newer of the two, or another store's, and so know of removals that the old store does not.
	erasedInBackup, err := erasedOnlyIn(c.restored, c.old)
	if err != nil {
		return err
	}
	for name, old := range c.old.current().projects {
		erased := erasedInBackup.records(old, c.madeAfter)
		deleted, err := c.restored.deletedAmong(old)
		if err != nil {
			return err
		}
		records := slices.AppendSeq(slices.Collect(ascending(old.runs)), ascending(old.logs))
		err = c.restored.remove(func(b *batch) error {
			p, err := b.edit(name)
			for i := 0; err == nil && i < len(records); i++ {
				r := records[i]
				_, inBackup := p.latest(r)
				switch {
				case !inBackup && (erased[r] || deleted[r]):
					err = c.dropOld(b, p, r)
					c.carried.Removed.add(r.ref())
				case inBackup && r.Log != nil && r.Log.TempDir == "" && !r.Log.External():
					// The backup's copy, which is known to be whole, will take the file's place.
				default:
					if _, err = c.copyRecord(b, p, r); !inBackup {
						c.carried.Kept.add(r.ref())
					}
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// copyRecord stages an entry of the old store, in place of any that the backup has.
func (c *carrier) copyRecord(b *batch, p *project, old *Record) (r *Record, err error) {
	r = new(*old)
	replaced, inBackup := p.latest(r)
	if !inBackup {
		r.key, err = b.newKey()
	} else if r.key, r.Revision = replaced.key, replaced.Revision; r.Log != nil {
		err = c.removeCopy(replaced)
	}
	if err == nil {
		b.save(p, replaced, r)
	}
	return r, err
}

// dropOld stages an entry of the old store as a pending delete of the new one.
func (c *carrier) dropOld(b *batch, p *project, old *Record) error {
	r, err := c.copyRecord(b, p, old)
	if err != nil {
		return err
	}
	c.removeLater[r.ref()], c.carried.FilesToRemove = true, true
	b.drop(p, r, true)
	return nil
}

// unfinishedRemovals hands on the files that the old store is still trying to remove.
func (c *carrier) unfinishedRemovals() error {
	return c.restored.remove(func(b *batch) error {
		for _, d := range c.old.unfinished.all {
			if d.record == nil || d.record.IsArtifact() {
				continue
			}
			p, err := b.edit(d.record.Project)
			if err != nil {
				return err
			}
			if err := c.dropOld(b, p, d.record); err != nil {
				return err
			}
		}
		return nil
	})
}
