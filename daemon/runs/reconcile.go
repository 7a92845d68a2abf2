package runs

import (
	"errors"
	"os"
	"time"

	"spillway/spill/logdir"
	"spillway/store"
)

// guestSilence is how long after a guest's last log, or its job's last connection, its run's end may still come.
const guestSilence = time.Hour

// Reconcile forgets logs whose files are gone, ends the runs of guests that went silent, and removes old files that nothing describes.
func (x *Index) Reconcile() (err error) {
	x.retryStuckRuns()
	for _, p := range x.store.Projects() {
		err = errors.Join(err, x.forgetMissing(p.Name), x.endSilentUploads(p.Name))
		x.removeOrphans(p.Name, p.LogLifetime())
		x.liveJobs(p.Name) // this clears the files of dead ones
	}
	return err
}

func (x *Index) forgetMissing(project string) (err error) {
	for r := range x.store.Logs(project, nil) {
		deleted, _ := onDiskOf(x, r, brief, func() (bool, error) {
			_, missing := os.Lstat(x.folder(r).Path(r.Name))
			return logdir.Gone(missing) && x.mayReturn(r) == nil, nil
		}, nil)
		if !deleted {
			continue
		}
		if failed := x.store.ForgetLog(store.Actor{Project: project}, r.Name); !errors.Is(failed, store.ErrNotFound) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

func (x *Index) endSilentUploads(project string) (err error) {
	for _, run := range x.store.OpenRuns(project) {
		silent := run.Run.Uploaded && (!run.Run.Job || x.guests.silence(project, run.Run.ID, x.Now()) > guestSilence)
		for _, log := range x.store.LogsOf(run) {
			silent = silent && x.Now().Sub(log.Updated.Time()) > guestSilence
		}
		if silent {
			err = errors.Join(err, x.cutShort(store.Actor{Project: project}, run.Run.ID, brief))
		}
	}
	return err
}

// removeOrphans removes a project's log files that have neither a side record nor
// a readable entry, once they are of an age. Only damage or a crash leaves such files. It returns those that would not go.
func (x *Index) removeOrphans(project string, age time.Duration) (left []string) {
	if x.checkHome() != nil { // what lies at its path now may be another store's
		return nil
	}
	for _, folder := range x.folders(project) {
		// The order of the three looks matters: a side record comes before its logs, and goes only after the index has them.
		names, pending := folder.Names(), map[string]bool{}
		for _, key := range folder.Pending() {
			// A writer fills its record before it creates a log, so an empty one beside a log is what a power cut left.
			if key.Order == 0 || key.Size() > 0 { // Size does not find one of format 1, which has no order
				pending[key.ID] = true
			}
		}
		for _, name := range names {
			if _, run, _ := logdir.ParseName(name); !pending[run] && x.removeIfOrphan(project, folder, name, age) != nil {
				left = append(left, folder.Path(name))
			}
		}
	}
	return left
}

// removeIfOrphan takes a log's file that has no side record.
func (x *Index) removeIfOrphan(project string, folder logdir.Folder, name string, age time.Duration) error {
	isKnown := func() bool {
		_, missing := x.store.Log(project, name)
		return missing == nil || x.store.RemovingLog(project, name)
	}
	if isKnown() {
		return nil
	}
	// An upload may be about to index it.
	_, run, _ := logdir.ParseName(name)
	unlock := x.uploading.lock(project, run)
	defer unlock()
	if info, missing := os.Lstat(folder.Path(name)); missing == nil && !isKnown() && (age == 0 || x.Now().Sub(info.ModTime()) >= age) {
		if err := folder.Remove(name, true); err != nil {
			return err
		}
		return x.syncIfElsewhere(project, folder)
	}
	return nil
}
