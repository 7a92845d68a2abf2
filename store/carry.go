package store

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"github.com/google/uuid"
)

// Carried says what a restored store took over from the one that it replaces.
type Carried struct {
	Erasures, Revocations int
	// Dropped counts the backup's records that those erasures took.
	Dropped Counts
	// MaybeErased counts those dropped because the old store had removed them, and could not tell whether by an erasure.
	MaybeErased Counts
	// DeletedLogs counts the backup's logs that were dropped because someone had deleted them since.
	DeletedLogs int
	// Kept and Removed count the old store's runs and logs that the backup lacked. Removed are those that it had erased or deleted.
	Kept, Removed Counts
	// FilesToRemove is set if the new store has pending deletes, which its first Open carries out.
	FilesToRemove bool
	// SameHistory is set if the backup was made of the old store.
	SameHistory bool
	// EarlierGap is set if the old store has been in a fleet, or has come out of an incomplete restore, since the backup.
	EarlierGap bool
}

// SawAll reports whether the old store was there for all that happened since the backup.
func (c Carried) SawAll() bool { return c.SameHistory && !c.EarlierGap }

// carrier brings a store that was just restored up to date with what must not be undone. Nobody else uses either store meanwhile.
type carrier struct {
	old, restored *Store
	backup        Restored
	carried       Carried
	// removeLater holds the refs of the old store's records whose files are to go once it is replaced.
	removeLater map[string]bool
	removeCopy  func(log *Record) error
}

// CarryInto gives the store that Restore built in dir the erasures, revocations and audit trail of s, which it is to
// replace, and the runs and logs that only s has. It removes no file of s. removeCopy deletes a log's file that Restore saved.
func (s *Store) CarryInto(dir string, backup Restored, removeCopy func(log *Record) error) (Carried, error) {
	return s.carry(dir, backup, removeCopy, func(c *carrier) []func() error {
		return []func() error{c.findGaps, c.projects, c.erasures, c.deletedLogs, c.credentials, c.audit, c.runsAndLogs, c.unfinishedRemovals, c.history, c.closeGap}
	})
}

// CarryRemovalsInto is CarryInto for a store that s outlasts, so it leaves s its runs and logs. It does nothing unless the backup was made of s.
func (s *Store) CarryRemovalsInto(dir string, backup Restored, removeCopy func(log *Record) error) (Carried, error) {
	return s.carry(dir, backup, removeCopy, func(c *carrier) []func() error {
		steps := []func() error{c.findGaps, c.projects, c.erasures, c.deletedLogs, c.credentials}
		switch {
		case !c.carried.SameHistory:
			return nil
		case s.Membership().Fleet != uuid.Nil: // it does not hear of revocations, and its history repeats its fleet's
			c.carried.EarlierGap = true
			return steps
		}
		return append(steps, c.historyWithoutSpentIDs)
	})
}

func (s *Store) carry(dir string, backup Restored, removeCopy func(log *Record) error, steps func(*carrier) []func() error) (_ Carried, err error) {
	c := &carrier{old: s, backup: backup, removeLater: map[string]bool{}, removeCopy: removeCopy}
	if c.restored, err = Open(dir, Options{RemoveFiles: c.removeFiles, Now: s.opts.Now}); err != nil {
		return Carried{}, err
	}
	defer func() { err = errors.Join(err, c.restored.Close()) }()
	if err := c.compareHistories(); err != nil {
		return Carried{}, err
	}
	for _, step := range steps(c) {
		if err := step(); err != nil {
			return Carried{}, err
		}
	}
	return c.carried, nil
}

func (c *carrier) compareHistories() (err error) {
	if c.backup.newestAudit != nil {
		c.carried.SameHistory, err = c.old.db.has(c.backup.newestAudit)
	}
	if c.carried.SameHistory && c.backup.lastBeforeBackup != nil {
		c.carried.SameHistory, err = c.old.db.has(c.backup.lastBeforeBackup)
	}
	return err
}

// projects adds those that were created since the backup, because what is carried may belong to them.
func (c *carrier) projects() error {
	return c.restored.write(func(b *batch) error {
		for name, p := range c.old.current().projects {
			if b.projects[name] == nil {
				b.addProject(p.Project)
			}
		}
		return nil
	})
}

// credentials carries the revocations, and notes each credential that the backup lacks as left out.
func (c *carrier) credentials() error {
	known := map[uuid.UUID]Credential{}
	for _, credential := range c.old.current().credentials {
		known[credential.ID] = credential
	}
	return c.restored.write(func(b *batch) error {
		for _, credential := range b.credentials {
			// Revocations and restores keep a credential's row, so one that is gone was lost to damage, and may have been revoked.
			if _, found := known[credential.ID]; !found && c.carried.SameHistory && credential.Access != Owner && credential.Revoked.IsZero() {
				credential.Revoked, credential.LeftOut = b.now, false
				known[credential.ID] = credential
			}
		}
		for _, credential := range known {
			restored, inBackup := b.credentials[credential.Digest]
			switch {
			case !credential.Revoked.IsZero() && restored.Revoked.IsZero():
				b.saveCredential(credential)
				c.carried.Revocations++
			case !inBackup && credential.Access != Owner:
				credential.LeftOut = true
				b.saveCredential(credential)
			}
		}
		return nil
	})
}

func (c *carrier) audit() error {
	return c.restored.write(func(b *batch) error {
		b.audit(Actor{Project: DefaultProject}, "restore", 1)
		return nil
	})
}

// history copies the old store's history, so that a later restore finds it too.
// The id of a record that the backup brings back is no longer spent.
func (c *carrier) history() error {
	state := c.restored.current()
	return c.copyHistory(func(e edit) bool { return e.key[0] == spentSpace && state.holds(string(e.key[1:])) })
}

// historyWithoutSpentIDs is for a fleet, where a spent id would keep out for good an artifact that another backup holds.
func (c *carrier) historyWithoutSpentIDs() error {
	return c.copyHistory(func(e edit) bool { return e.key[0] == spentSpace })
}

func (c *carrier) copyHistory(leaveOut func(edit) bool) error {
	err := c.old.db.view(func(txn *badger.Txn) error {
		return scanRows(txn, historySpaces, editsPerTxn, func(rows []edit) error {
			return applyAboveFloor(c.restored.db, c.restored.disk, slices.DeleteFunc(rows, leaveOut))
		})
	})
	if err != nil {
		return fmt.Errorf("copy the old store's history: %w", err)
	}
	return nil
}

// holds reports whether a record of this ref is in the index.
func (st *state) holds(ref string) bool {
	if len(ref) <= refHeader || st.projects[refProject(ref)] == nil {
		return false
	}
	kinds := map[byte][]Kind{artifactClass: artifactKinds[:], logClass: {KindLog}, runClass: {KindRun}}[ref[0]]
	return slices.ContainsFunc(kinds, func(kind Kind) bool {
		_, found := st.projects[refProject(ref)].find(kind, refID(ref))
		return found
	})
}
