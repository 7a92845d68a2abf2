package daemon

import (
	"cmp"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"spillway/spill/logdir"
	"spillway/store"
)

// scan adopts every log that has a side record.
func (x *logIndex) scan() (err error) {
	for _, p := range x.store.Projects() {
		err = errors.Join(err, x.scanProject(p.Name))
	}
	return err
}

func (x *logIndex) scanProject(project string) error {
	// Adoptions that run together share their commits.
	var adoptions errgroup.Group
	adoptions.SetLimit(32)
	folders := x.folders(project)
	for _, folder := range folders {
		for _, name := range folder.Pending() {
			adoptions.Go(func() error {
				if _, err := x.adopt(store.Actor{Project: project}, folder, name); !errors.Is(err, store.ErrNotFound) {
					return err
				}
				return nil
			})
		}
	}
	// A writer with a temp directory of its own is known only from its notice.
	for _, r := range x.store.RunningLogs(project) {
		adoptions.Go(func() error {
			_, _ = x.adopt(store.Actor{Project: project}, x.folder(r), r.Name)
			return nil
		})
	}
	return adoptions.Wait()
}

// adopt indexes a log from its side record, and removes that once the log is finished.
// It is store.ErrNotFound if there is no such log to be had.
func (x *logIndex) adopt(by store.Actor, folder logdir.Folder, name string) (*store.Record, error) {
	side, running, err := folder.Describe(name)
	// Asked second, because a side record goes only after the index has its log.
	known, missing := x.store.Log(by.Project, name)
	switch {
	case errors.Is(err, logdir.ErrUntrusted):
		return nil, x.reject(folder, name, missing)
	case logdir.Gone(err) && known != nil && known.Running() && !known.Log.External:
		// Someone has removed the side record, so the log's end will never be told.
		side = logdir.Record{Subject: known.Subject, Command: known.Log.Command, Cwd: known.Log.Cwd, Job: known.Log.Job}
	case err != nil || running && known != nil && known.Log.Job == side.Job:
		return known, missing
	}
	state, err := x.describe(by.Project, folder, name, side, running)
	if err != nil && running {
		return known, missing // its file is about to be created, or was just erased
	} else if err != nil {
		return nil, x.reject(folder, name, missing)
	}
	saved, err := x.store.SaveLog(by, state)
	switch {
	case errors.Is(err, store.ErrInvalid):
		return nil, x.reject(folder, name, missing)
	case err != nil || running:
		return saved, err
	}
	return saved, folder.Forget(name)
}

// reject drops a side record that describes no log of ours.
func (x *logIndex) reject(folder logdir.Folder, name string, missing error) error {
	_ = folder.Forget(name) // it is tried again at the next scan
	return cmp.Or(missing, store.ErrNotFound)
}

func (x *logIndex) describe(project string, folder logdir.Folder, name string, side logdir.Record, running bool) (store.LogState, error) {
	state := store.LogState{Name: name, Subject: side.Subject, Started: side.Started, Log: store.Log{
		Command: side.Command, Cwd: side.Cwd, Budget: side.Budget, Running: running, Job: side.Job, Shown: side.Shown,
		External: side.Dir != "",
	}}
	if folder = cmp.Or(side.Dir, folder); folder != x.home.Logs(project) {
		state.Dir = string(folder)
	}
	info, err := folder.Stat(name)
	if err != nil {
		return state, err
	}
	state.Bytes, state.Ended = info.Size(), info.ModTime()
	if end := side.End; end != nil {
		state.Ended, state.ExitCode, state.TimedOut = end.Time, end.ExitCode, end.TimedOut
		state.Masked, state.Dropped, state.Checksum = end.Masked, end.Dropped, &end.Checksum
	}
	// A time from the future would keep a log past its age.
	if now := time.Now(); state.Ended.After(now) || state.Started.After(now) {
		state.Started, state.Ended = now, now
	}
	return state, nil
}

// ended reports whether a log that the index has as running has no writer any more.
func (x *logIndex) ended(r *store.Record) bool {
	for _, folder := range x.homes(r) {
		if _, running, _ := folder.Describe(r.Name); running {
			return false
		}
	}
	return true
}
