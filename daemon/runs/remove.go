package runs

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"spillway/daemon/api"
	"spillway/spill/logdir"
	"spillway/store"
)

// removeFiles is the store's hook for a log or a run that it has removed. It may not call the store.
func (x *Index) removeFiles(r *store.Record, mode store.RemoveMode) error {
	if err := x.checkHome(); err != nil {
		return err
	}
	if r.Run != nil && r.Run.Job {
		_ = os.Remove(x.positionsFile(r)) // it has none if nobody read it
	}
	p := needed
	if mode.Background {
		p = brief
	}
	switch {
	case r.Log != nil:
		return x.removeLog(r, mode.Erased, p)
	case mode.Erased:
		return x.shred(r.Project, x.key(r), p)
	case r.Run.TempDir != "": // a sandbox's own temp folder is not scanned, so nothing else would remove the side record
		if side, err := x.key(r).Read(); err == nil && !side.Live {
			return side.Remove()
		}
	}
	return nil
}

// syncRemovals covers a project's own folder. Any other is synced as each file goes, by syncIfElsewhere.
func (x *Index) syncRemovals(project string) error { return x.Home.Logs(project).SyncRemovals() }

// syncIfElsewhere follows a removal from a folder that may be on another disk than the keys.
// A power cut could otherwise bring the file back, with nothing to lead an erasure to it.
func (x *Index) syncIfElsewhere(project string, folder logdir.Folder) error {
	if folder == x.Home.Logs(project) {
		return nil
	}
	return folder.SyncRemovals()
}

// lateRemoval is one that succeeded after its caller had given up.
type lateRemoval struct {
	path  string
	shred bool
}

func (x *Index) removeLog(log *store.Record, shred bool, p patience) error {
	removal := lateRemoval{x.folder(log).Path(log.Name), shred}
	if _, done := x.removedLate.LoadAndDelete(removal); done {
		return nil
	}
	_, err := onDiskOf(x, log, p, func() (lateRemoval, error) { return removal, x.removeLogFile(log, shred) },
		func(removal lateRemoval) { x.removedLate.Store(removal, true) })
	return err
}

func (x *Index) removeLogFile(log *store.Record, shred bool) error {
	if _, missing := os.Lstat(x.folder(log).Path(log.Name)); logdir.Gone(missing) {
		if err := x.mayReturn(log); err != nil {
			return err
		}
	}
	if err := x.folder(log).Remove(log.Name, shred); err != nil {
		return err
	}
	return x.syncIfElsewhere(log.Project, x.folder(log))
}

// checkRemoved fails if the file of a log that was just deleted would not go.
func (x *Index) checkRemoved(deleted *store.Record) error {
	for log, why := range x.store.StuckLogs() {
		if log.Source == deleted.Source {
			return api.Conflict.Errorf("the log is no longer listed, but its file %s could not be removed (%v): "+
				"bring its disk back or make its folder writable, and the daemon removes it within a minute", x.folder(log).Path(log.Name), logdir.Cause(why))
		}
	}
	return nil
}

// StuckFiles returns the paths of the removed logs whose files would not go.
func (x *Index) StuckFiles() (paths []string) {
	for log := range x.store.StuckLogs() {
		paths = append(paths, x.folder(log).Path(log.Name))
	}
	slices.Sort(paths)
	return paths
}

// awayFor is how long a spill_dir may be missing, on a disk that is there, before it counts as deleted.
const awayFor = 24 * time.Hour

// awayFolders remembers since when each spill_dir has been missing.
type awayFolders struct {
	mu    sync.Mutex
	since map[string]time.Time
}

// mayReturn says why a log whose file is missing may still exist, or returns nil if it was deleted.
func (x *Index) mayReturn(log *store.Record) error {
	if !log.Log.External() {
		return x.checkHome()
	}
	dir, why := log.Log.SpillDir, x.folder(log).Away(log.Log.Mount)
	x.away.mu.Lock()
	defer x.away.mu.Unlock()
	if !errors.Is(why, logdir.ErrFolderMissing) {
		delete(x.away.since, dir)
		return why
	}
	if x.away.since[dir].IsZero() {
		x.away.since[dir] = x.Now()
	}
	if x.Now().Sub(x.away.since[dir]) >= awayFor {
		return nil
	}
	return why
}

// Erase removes what a selector picks, and any log's file in our own folders that no record explains, since it may be the subject's.
// It also returns the files that it could not remove.
func (x *Index) Erase(by store.Actor, sel store.Selector) (e store.Erasure, left []string, err error) {
	// A run that is not in the index would be missed.
	if err := x.ScanProject(by.Project); err != nil {
		return e, nil, err
	}
	atGuests := slices.DeleteFunc(x.guests.ids(by.Project), func(id string) bool { return x.store.Run(by.Project, id) == nil })
	if e, err = x.store.Erase(by, sel); err != nil {
		return e, nil, err
	}
	x.eraseAtGuests(by.Project, atGuests)
	for _, r := range e.Left {
		if r.Log != nil {
			left = append(left, x.folder(r).Path(r.Name))
		}
	}
	for _, path := range x.logsOfStuckRuns(by.Project, sel, e) {
		if !slices.Contains(left, path) {
			left, e.Residual.Logs = append(left, path), e.Residual.Logs+1
		}
	}
	for _, p := range x.store.Projects() {
		if orphans := x.removeOrphans(p.Name, 0); p.Name == by.Project {
			left, e.Residual.Logs = append(left, orphans...), e.Residual.Logs+len(orphans)
		}
	}
	return e, left, x.syncRemovals(by.Project) // for the files that had no record
}
