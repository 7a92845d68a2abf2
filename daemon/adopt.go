package daemon

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"spillway/daemon/home"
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
	pending := map[string]logdir.Folder{}
	for _, folder := range x.folders(project) {
		for _, name := range folder.Pending() {
			pending[name] = folder
		}
	}
	// A writer with a temp directory of its own is known only from its notice.
	for _, r := range x.store.RunningLogs(project) {
		pending[r.Name] = x.sideFolder(r)
	}
	// Adoptions that run together share their commits.
	var adoptions errgroup.Group
	adoptions.SetLimit(32)
	for name, folder := range pending {
		adoptions.Go(func() error {
			if _, err := x.adopt(store.Actor{Project: project}, folder, name); !errors.Is(err, store.ErrNotFound) {
				return err
			}
			return nil
		})
	}
	return adoptions.Wait()
}

// worthless reports whether an error means that there is no file of ours, as opposed to one that we cannot reach just now.
func worthless(err error) bool { return logdir.Gone(err) || errors.Is(err, logdir.ErrUntrusted) }

// adopt indexes a log from its side record, and removes that once the log is finished.
// It is store.ErrNotFound if there is no such log to be had.
func (x *logIndex) adopt(by store.Actor, folder logdir.Folder, name string) (*store.Record, error) {
	side, running, err := folder.Describe(name)
	// Asked second, because a side record goes only after the index has its log.
	known, _ := x.store.Log(by.Project, name)
	unchanged := func() (*store.Record, error) { return x.store.Log(by.Project, name) }
	switch {
	case logdir.Gone(err) && known != nil && known.Running():
		// Someone has removed the side record, so the log's end will never be told.
		side = logdir.Record{Subject: known.Subject, Command: known.Log.Command, Cwd: known.Log.Cwd}
	case worthless(err) || errors.Is(err, os.ErrPermission):
		if known == nil && !logdir.Gone(err) {
			_ = folder.Forget(name) // it is tried again at the next scan
		}
		return unchanged()
	case errors.Is(err, logdir.ErrBeingWritten), running && known != nil && known.Log.Job == side.Job:
		return unchanged()
	case err != nil:
		return nil, err
	}
	state, err := x.describe(by.Project, known, folder, name, side, running)
	if err == nil {
		known, err = x.store.SaveLog(by, state)
	}
	switch {
	case errors.Is(err, store.ErrNotFound): // its name was erased or deleted, and no later erasure would find it
		return nil, errors.Join(err, cmp.Or(side.Dir, folder).Remove(name, true), folder.Forget(name))
	case worthless(err) || errors.Is(err, store.ErrInvalid):
		if !running { // or else its file is about to be created
			_ = folder.Forget(name)
		}
		return unchanged()
	case err != nil || running:
		return known, err
	}
	return known, folder.Forget(name)
}

func (x *logIndex) describe(project string, known *store.Record, folder logdir.Folder, name string, side logdir.Record, running bool) (store.LogState, error) {
	state := store.LogState{Name: name, Subject: side.Subject, Started: side.Started, Ended: side.Started, Log: store.Log{
		Command: side.Command, Cwd: side.Cwd, Budget: side.Budget, Running: running, Job: side.Job, Shown: side.Shown,
		Dir: string(side.Dir),
	}}
	if folder != x.home.Logs(project) {
		state.Home = string(folder)
	}
	info, err := x.stat(project, known, folder, side.Dir, name)
	switch {
	case err == nil:
		state.Bytes, state.Ended = info.Size(), info.ModTime()
	case known == nil && (worthless(err) || !state.External()):
		return state, err
	} // otherwise the entry is kept with no size, so that an erasure knows of it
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

// stat vets a new log's file. One that is known stays where the index has it.
func (x *logIndex) stat(project string, known *store.Record, folder, chosen logdir.Folder, name string) (os.FileInfo, error) {
	switch {
	case known != nil:
		return os.Lstat(x.folder(known).Path(name))
	case chosen == "" || chosen == x.home.Logs(project):
		return cmp.Or(chosen, folder).Stat(name)
	}
	// A side record must not lead to another project's logs.
	dir := home.Resolve(string(chosen))
	ours := slices.Concat(x.home.TempRoots(), x.mountDirs, []string{x.home.LogRoot()})
	if slices.ContainsFunc(ours, func(root string) bool { return home.Within(dir, home.Resolve(root)) }) {
		return nil, logdir.ErrUntrusted
	}
	return chosen.Stat(name)
}

// ended reports whether a log that the index has as running has no writer any more.
func (x *logIndex) ended(r *store.Record) bool {
	_, running, _ := x.sideFolder(r).Describe(r.Name)
	return !running
}
