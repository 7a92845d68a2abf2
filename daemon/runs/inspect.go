package runs

import (
	"os"
	"path/filepath"
	"slices"

	"spillway/daemon/home"
	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/store"
)

// inspected is a run and its logs, as its side record and their files describe them.
type inspected struct {
	run  history.Run
	logs []store.LogState
}

// inspect looks at the files that a side record lists, for however long that takes.
func (x *Index) inspect(project string, side logdir.SideRecord) (inspected, error) {
	found := inspected{run: side.FinalRun()}
	for _, log := range side.Logs {
		if log.Provisional && side.Live {
			continue
		}
		if state, err := x.logState(project, side, log); err == nil {
			found.logs = append(found.logs, state)
		} else if !notOurs(err) {
			return found, err
		}
	}
	return found, nil
}

// inspectWithin is inspect that gives up on a spill_dir.
func (x *Index) inspectWithin(project string, side logdir.SideRecord, p patience) (inspected, error) {
	if dir := x.spillDirOf(project, side); dir != "" {
		return onDisk(&x.disks, dir, p, func() (inspected, error) { return x.inspect(project, side) }, nil)
	}
	return x.inspect(project, side)
}

// spillDirOf returns a run's spill_dir, or "" if all its logs are in our own folders.
func (x *Index) spillDirOf(project string, side logdir.SideRecord) logdir.Folder {
	for _, log := range side.Logs {
		if dir := x.spillDirOfLog(project, side, log); dir != "" {
			return dir
		}
	}
	return ""
}

func (x *Index) spillDirOfLog(project string, side logdir.SideRecord, log logdir.Log) logdir.Folder {
	if known, _ := x.store.Log(project, log.Name); known != nil {
		return logdir.Folder(known.Log.SpillDir)
	}
	if x.isSpillDir(project, side, log) {
		return side.FolderOf(log)
	}
	return ""
}

// isSpillDir reports whether a side record puts a log outside our own folders. It touches no file there, and does not call the store.
func (x *Index) isSpillDir(project string, side logdir.SideRecord, log logdir.Log) bool {
	folder := side.FolderOf(log)
	return folder != side.Key.Folder && !slices.Contains(x.folders(project), folder)
}

// logState describes a log for the index. One that the index knows stays where the index has it.
func (x *Index) logState(project string, side logdir.SideRecord, log logdir.Log) (store.LogState, error) {
	state := store.LogState{Name: log.Name, Ended: side.Run.Started}
	var info os.FileInfo
	var err error
	known, _ := x.store.Log(project, log.Name)
	if known != nil {
		state.SpillDir, state.TempDir, state.Mount = known.Log.SpillDir, known.Log.TempDir, known.Log.Mount
		info, err = os.Lstat(x.folder(known).Path(log.Name))
	} else if state.Log, err = x.locate(project, side, log); err == nil {
		info, err = side.FolderOf(log).Stat(log.Name)
	}
	switch {
	case err == nil:
		state.Bytes, state.Ended = info.Size(), info.ModTime()
	case known == nil && logdir.Gone(err) && state.External() && side.FolderOf(log).Away(state.Mount) != nil:
	case known == nil && (notOurs(err) || !state.External()):
		return state, err
	} // otherwise the entry is kept with no size, so that an erasure knows of it
	state.Budget, state.Shown, state.Running = log.Budget, log.Shown, side.Live && log.End == nil
	if log.HasMasks {
		state.Masked = 1 // at least, while it runs
	}
	if end := log.End; end != nil {
		state.Ended, state.Masked, state.Dropped, state.Gap, state.Checksum = end.Time, end.Masked, end.Dropped, end.Gap, &end.Checksum
	}
	state.Ended = x.notAfterNow(state.Ended)
	return state, nil
}

// locate says which kind of folder a log is in. It refuses another project's, to which a forged side record might lead.
func (x *Index) locate(project string, side logdir.SideRecord, log logdir.Log) (store.Log, error) {
	folder := side.FolderOf(log)
	switch {
	case folder == x.Home.Logs(project):
		return store.Log{}, nil
	case !x.isSpillDir(project, side, log):
		return store.Log{TempDir: string(folder)}, nil
	}
	dir := home.Resolve(string(folder))
	ours := slices.Concat(x.Home.TempRoots(), x.MountDirs, []string{x.Home.LogRoot()})
	if !filepath.IsAbs(dir) || slices.ContainsFunc(ours, func(root string) bool { return home.Within(dir, home.Resolve(root)) }) {
		return store.Log{}, logdir.ErrUntrusted
	}
	// Where we can see the file we go by our own mounts, since a sandbox has others.
	if _, err := os.Lstat(folder.Path(log.Name)); err == nil {
		log.Mount = folder.MountPoint()
	}
	return store.Log{SpillDir: string(folder), Mount: log.Mount}, nil
}
