package runs

import (
	"errors"
	"os"
	"time"

	"spillway/spill/logdir"
	"spillway/store"
)

const (
	// awayFor is how long a spill_dir may be missing, as on a disk not yet mounted, before its logs are forgotten.
	awayFor = 24 * time.Hour
	// guestSilence is how long after a guest's last log its run's end may still come.
	guestSilence = time.Hour
)

// Reconcile forgets logs whose files are gone, ends the runs of guests that went
// silent, and removes old files that nothing describes. Only one call may run at a time.
func (x *Index) Reconcile() (err error) {
	away := map[string]time.Time{}
	for _, p := range x.store.Projects() {
		err = errors.Join(err, x.forgetMissing(p.Name, away), x.endSilentUploads(p.Name), x.RemoveOrphans(p.Name, p.LogLifetime()))
	}
	x.awaySince = away
	return err
}

// forgetMissing notes in away since when each spill_dir has been missing.
func (x *Index) forgetMissing(project string, away map[string]time.Time) (err error) {
	for r := range x.store.Logs(project, nil) {
		if _, missing := os.Lstat(x.folder(r).Path(r.Name)); !logdir.Gone(missing) {
			continue
		}
		dir := r.Log.SpillDir
		if _, missing := os.Lstat(dir); r.Log.External() && missing != nil {
			if away[dir] = x.awaySince[dir]; away[dir].IsZero() {
				away[dir] = x.Now()
			}
			if x.Now().Sub(away[dir]) < awayFor {
				continue
			}
		}
		if failed := x.store.DeleteLog(store.Actor{Project: project}, r.Name); !errors.Is(failed, store.ErrNotFound) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

func (x *Index) endSilentUploads(project string) (err error) {
	for _, run := range x.store.OpenRuns(project) {
		silent := run.Run.Uploaded
		for _, log := range x.store.LogsOf(run) {
			silent = silent && x.Now().Sub(log.Updated) > guestSilence
		}
		if silent {
			err = errors.Join(err, x.cutShort(store.Actor{Project: project}, run.Run.ID))
		}
	}
	return err
}

// RemoveOrphans removes a project's log files that have neither a side record nor
// a readable entry, once they are of an age. Only damage or a crash leaves such files.
func (x *Index) RemoveOrphans(project string, age time.Duration) (err error) {
	x.uploading.Lock()
	defer x.uploading.Unlock()
	for _, folder := range x.folders(project) {
		// The order of the three looks matters: a side record comes before its logs, and goes only after the index has them.
		names, pending := folder.Names(), map[string]bool{}
		for _, key := range folder.Pending() {
			pending[key.ID] = true
		}
		for _, name := range names {
			_, run, _ := logdir.ParseName(name)
			if _, missing := x.store.Log(project, name); missing == nil || pending[run] {
				continue
			}
			if info, missing := os.Lstat(folder.Path(name)); missing == nil && x.Now().Sub(info.ModTime()) >= age {
				err = errors.Join(err, folder.Remove(name, true))
			}
		}
	}
	return err
}
