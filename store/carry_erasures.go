package store

import (
	"maps"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/google/uuid"
)

// tombstones holds some erasures' tombstones, by project.
type tombstones map[string][]Tombstone

// erasedOnlyIn returns the tombstones that one store has and the other lacks. That, and no clock, tells which came after a backup.
func erasedOnlyIn(s, other *Store) (tombstones, error) {
	found := tombstones{}
	err := s.db.view(func(txn *badger.Txn) error {
		return scan(txn, []byte{tombstoneSpace}, "", func(e edit) error {
			shared, err := other.db.has(e.key)
			if t := (Tombstone{}); err == nil && !shared && e.decode(&t) {
				found[t.Project] = append(found[t.Project], t)
			}
			return err
		})
	})
	return found, err
}

// records returns what the erasures would have taken from a project. A subject may
// store new things after its erasure, so spare is asked about each record of one.
func (ts tombstones) records(p *project, spare func(*Record, Tombstone) bool) map[*Record]bool {
	var subjects []string
	for r := range ascending(p.bySubject) {
		if len(subjects) == 0 || subjects[len(subjects)-1] != r.Subject {
			subjects = append(subjects, r.Subject)
		}
	}
	taken := map[*Record]bool{}
	bySource := Selector{Sources: map[uuid.UUID]bool{}}
	for _, t := range ts[p.Name] {
		for _, source := range t.Sources {
			bySource.Sources[source] = true
		}
		i := slices.IndexFunc(subjects, t.names)
		if i < 0 {
			continue
		}
		for _, r := range p.selected(Selector{Subject: subjects[i]}) {
			if !spare(r, t) {
				taken[r] = true
			}
		}
	}
	for _, r := range p.selected(bySource) {
		taken[r] = true
	}
	return taken
}

// madeAfter reports whether a record is newer than an erasure. One that seems to be from the future is not: its clock was wrong.
func (c *carrier) madeAfter(r *Record, t Tombstone) bool {
	return r.Created.Time().After(t.At) && !r.Created.Time().After(c.old.now())
}

// erasures drops from the restored store whatever the old one has erased since the backup.
func (c *carrier) erasures() error {
	since, err := erasedOnlyIn(c.old, c.restored)
	if err != nil {
		return err
	}
	// Within one unbroken history these erasures came after all that the backup holds, whatever the clock said.
	spare := func(r *Record, t Tombstone) bool { return !c.carried.SawAll() && c.madeAfter(r, t) }
	for name, restored := range c.restored.current().projects {
		erased := since.records(restored, spare)
		c.addRunsOfLogs(erased, restored)
		untraced, err := c.countUntraced(name)
		if err != nil {
			return err
		}
		c.carried.Erasures += len(since[name]) + untraced
		taken := maps.Clone(erased)
		if untraced > 0 || c.mayHideErasures(since[name]) {
			if err := c.addRemoved(taken, restored); err != nil {
				return err
			}
		}
		for r := range taken {
			if erased[r] {
				c.carried.Dropped.add(r.ref())
			} else {
				c.carried.MaybeErased.add(r.ref())
			}
		}
		if err := c.dropFromBackup(name, taken); err != nil {
			return err
		}
	}
	return nil
}

// dropFromBackup removes records that came from the backup, with their keys and their files.
func (c *carrier) dropFromBackup(project string, records map[*Record]bool) error {
	return c.restored.remove(func(b *batch) error {
		p, err := b.edit(project)
		if err != nil {
			return err
		}
		for r := range records {
			b.drop(p, r, true)
		}
		return nil
	})
}

// addRunsOfLogs adds the runs that were erased along with their last log. Say a run had two logs at the backup,
// then one was deleted, and then the other was erased by its source, which took the run too. The tombstone names
// only that log, so the sign that the run went with it is that the old store no longer has the run.
func (c *carrier) addRunsOfLogs(taken map[*Record]bool, restored *project) {
	for r := range taken {
		if run := restored.runOf(r); run != nil && !c.old.current().holds(run.ref()) {
			for _, part := range append(restored.logsOf(run), run) {
				taken[part] = true
			}
		}
	}
}

// countUntraced counts a project's erasures since the backup that have an audit entry and
// no tombstone: those made in format 1, and those whose tombstone damage took.
func (c *carrier) countUntraced(project string) (n int, err error) {
	err = c.old.db.view(func(txn *badger.Txn) error {
		return scan(txn, dbKey(auditSpace, project+"/"), "", func(e edit) error {
			var entry AuditEntry
			if !e.decode(&entry) || entry.Operation != "erase" {
				return nil
			}
			inBackup, err := c.restored.db.has(e.key)
			if err != nil || inBackup {
				return err
			}
			traced, err := c.old.db.has(dbKey(tombstoneSpace, string(entry.ID[:])))
			if !traced {
				n++
			}
			return err
		})
	})
	return n, err
}

// mayHideErasures covers two gaps of a backup in format 1. An audit entry lasts only a year. And
// a run's source comes from the logs that it has when it is migrated, so a tombstone may name it by another.
func (c *carrier) mayHideErasures(since []Tombstone) bool {
	return c.backup.format == 1 && (c.backup.Taken.AddDate(1, 0, 0).Before(c.old.now()) ||
		slices.ContainsFunc(since, func(t Tombstone) bool { return len(t.Sources) > 0 }))
}

// addRemoved takes every record that the old store has removed, for any reason, since nothing tells which of them were erased.
// An artifact's id stays spent for good. That of a log or a run does not, so one counts as removed if the old store lacks it.
func (c *carrier) addRemoved(taken map[*Record]bool, restored *project) error {
	old := c.old.current()
	for r := range ascending(restored.byKindAndID) {
		removed := !old.holds(r.ref())
		if removed && r.IsArtifact() {
			var err error
			if removed, err = c.old.db.has(dbKey(spentSpace, r.ref())); err != nil {
				return err
			}
		}
		if removed {
			taken[r] = true
		}
	}
	return nil
}
