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
	// Dropped counts the backup's records that those erasures took, and Kept the old store's runs and logs that the backup lacked.
	Dropped, Kept Counts
	// SameHistory is set if the backup was made of the old store, which therefore saw all that happened since.
	SameHistory bool
}

// carrier brings a store that was just restored up to date with what must not be undone. Nobody else uses either store meanwhile.
type carrier struct {
	old, restored *Store
	backup        Restored
	carried       Carried
	// unfinished holds the refs of the old store's removals whose files would not go.
	unfinished map[string]bool
	removeCopy func(log *Record) error
}

// CarryInto gives the store that Restore built in dir the erasures, revocations and audit trail of s, which it is to
// replace, and the runs and logs that only s has. removeCopy deletes a log's file that Restore saved.
func (s *Store) CarryInto(dir string, backup Restored, removeCopy func(log *Record) error) (_ Carried, err error) {
	c := &carrier{old: s, backup: backup, unfinished: map[string]bool{}, removeCopy: removeCopy}
	if c.restored, err = Open(dir, Options{RemoveFiles: c.removeFiles, Now: s.opts.Now}); err != nil {
		return Carried{}, err
	}
	defer func() { err = errors.Join(err, c.restored.Close()) }()
	for _, step := range []func() error{c.compareHistories, c.projects, c.erasures, c.revocations, c.runsAndLogs, c.unfinishedRemovals, c.history} {
		if err := step(); err != nil {
			return Carried{}, err
		}
	}
	return c.carried, nil
}

func (c *carrier) removeFiles(r *Record, erased bool) error {
	switch {
	case c.unfinished[r.ref()]:
		return c.old.opts.RemoveFiles(r, erased)
	case r.Log != nil:
		return c.removeCopy(r)
	}
	return nil
}

func (c *carrier) compareHistories() (err error) {
	if c.backup.newestAudit != nil {
		c.carried.SameHistory, err = c.old.db.has(c.backup.newestAudit)
	}
	return err
}

// projects adds those that were created since the backup, because what is carried may belong to them.
func (c *carrier) projects() error {
	return c.restored.write(func(b *batch) error {
		for name, p := range c.old.current().projects {
			if b.projects[name] == nil {
				b.projects[name], b.cloned[name] = newProject(p.Project), true
				b.edits = append(b.edits, plain(projectKey(name), p.Project))
			}
		}
		return nil
	})
}

func (c *carrier) revocations() error {
	known := map[uuid.UUID]Credential{}
	for _, credential := range c.old.current().credentials {
		known[credential.ID] = credential
	}
	return c.restored.write(func(b *batch) error {
		for _, credential := range b.credentials {
			// Only damage removes a credential, and it may have been a revoked one.
			if _, found := known[credential.ID]; !found && c.carried.SameHistory && credential.Access != Owner {
				credential.Revoked = b.now
				known[credential.ID] = credential
			}
		}
		for _, credential := range known {
			if !credential.Revoked.IsZero() && b.credentials[credential.Digest].Revoked.IsZero() {
				b.saveCredential(credential)
				c.carried.Revocations++
			}
		}
		b.audit(Actor{Project: DefaultProject}, "restore", 1)
		return nil
	})
}

// runsAndLogs keeps the old store's entries, since their files stay where they lie, and only an entry can lead an erasure to a spill_dir.
func (c *carrier) runsAndLogs() error {
	// The backup may be the newer of the two, or another store's.
	erasedInBackup, err := erasedOnlyIn(c.restored, c.old)
	if err != nil {
		return err
	}
	for name, old := range c.old.current().projects {
		erased := erasedInBackup.records(old)
		records := slices.AppendSeq(slices.Collect(ascending(old.runs)), ascending(old.logs))
		err := c.restored.write(func(b *batch) error {
			p, err := b.edit(name)
			for i := 0; err == nil && i < len(records); i++ {
				r := records[i]
				_, inBackup := p.latest(r)
				switch {
				case erased[r]:
					err = c.old.opts.RemoveFiles(r, true)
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

// unfinishedRemovals hands on the files that the old store is still trying to remove.
func (c *carrier) unfinishedRemovals() error {
	return c.restored.remove(func(b *batch) error {
		for ref, d := range c.old.pendingDeletes {
			if d.record == nil || d.record.IsArtifact() {
				continue
			}
			p, err := b.edit(d.record.Project)
			if err != nil {
				return err
			}
			r, err := c.copyRecord(b, p, d.record)
			if err != nil {
				return err
			}
			c.unfinished[ref] = true
			b.drop(p, r, d.erased)
		}
		return nil
	})
}

// history copies the old store's history, so that a later restore finds it too.
// The id of a record that the backup brings back is no longer spent.
func (c *carrier) history() error {
	state := c.restored.current()
	isBack := func(e edit) bool { return e.key[0] == spentSpace && state.holds(string(e.key[1:])) }
	err := c.old.db.view(func(txn *badger.Txn) error {
		return scanRows(txn, historySpaces, editsPerTxn, func(rows []edit) error {
			return applyAboveFloor(c.restored.db, c.restored.disk, slices.DeleteFunc(rows, isBack))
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
	kind := map[byte]Kind{logClass: KindLog, runClass: KindRun}[ref[0]]
	return st.projects[refProject(ref)].byID.Has(&Record{Kind: kind, ID: refID(ref)})
}
