package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"spillway/daemon/api"
	"spillway/daemon/home"
	"spillway/spill/logdir"
	"spillway/store"
)

// logIndex keeps the store's index in step with the log files.
type logIndex struct {
	home    home.Dir
	store   *store.Store
	minFree int64
	logger  *slog.Logger

	publishing sync.Mutex
}

// folder holds a log's file.
func (x *logIndex) folder(r *store.Record) logdir.Folder {
	return cmp.Or(logdir.Folder(r.Log.Dir), x.home.Logs(r.Project))
}

// folders hold a project's side records.
func (x *logIndex) folders(project string) []logdir.Folder {
	folders := []logdir.Folder{x.home.Logs(project)}
	for _, root := range x.home.TempRoots() {
		folders = append(folders, logdir.Folder(filepath.Join(root, project)))
	}
	return folders
}

// homes are the folders in which a log's side record may lie.
func (x *logIndex) homes(r *store.Record) []logdir.Folder {
	if r.Log.External {
		return x.folders(r.Project)
	}
	return []logdir.Folder{x.folder(r)}
}

func (x *logIndex) limits(p store.Project) logdir.Limits {
	return logdir.Limits{MaxLogBytes: p.Logs.MaxLogBytes, MaxBytes: p.Logs.MaxBytes, MaxAge: p.LogLifetime(), MinFree: x.minFree}
}

// publishLimits tells writers what changed. They keep the old limits if it cannot.
func (x *logIndex) publishLimits() {
	x.publishing.Lock()
	defer x.publishing.Unlock()
	for _, p := range x.store.Projects() {
		folder, limits := x.home.Logs(p.Name), x.limits(p.Project)
		if err := folder.Make(); err != nil || folder.Limits() != limits && folder.Publish(limits) != nil {
			x.logger.Warn("cannot publish the log limits", "project", p.Name)
		}
	}
}

// reconcile forgets logs whose files are gone, and removes files that nothing
// describes, which only damage leaves. Those of damaged entries wait for an
// erasure, which sets now, or for their age.
func (x *logIndex) reconcile(now bool) (err error) {
	for _, p := range x.store.Projects() {
		for r := range x.store.Logs(p.Name) {
			if _, missing := os.Lstat(x.folder(r).Path(r.Name)); logdir.Gone(missing) {
				if failed := x.store.DeleteLog(store.Actor{Project: p.Name}, r.Name); !errors.Is(failed, store.ErrNotFound) {
					err = errors.Join(err, failed)
				}
			}
		}
		for _, folder := range x.folders(p.Name) {
			for _, name := range folder.Names() {
				if x.orphaned(p.Project, folder, name, now) {
					err = errors.Join(err, folder.Remove(name, true))
				}
			}
		}
	}
	return err
}

func (x *logIndex) orphaned(p store.Project, folder logdir.Folder, name string, now bool) bool {
	if _, err := x.store.Log(p.Name, name); err == nil {
		return false
	}
	if _, _, err := folder.Describe(name); !logdir.Gone(err) {
		return false
	}
	info, err := os.Lstat(folder.Path(name))
	_, missing := x.store.Log(p.Name, name)
	return err == nil && missing != nil && (now || time.Since(info.ModTime()) > p.LogLifetime())
}

func (x *logIndex) removeFile(r *store.Record, shred bool) error {
	err := x.folder(r).Remove(r.Name, shred)
	for _, folder := range x.homes(r) {
		err = errors.Join(err, folder.Forget(r.Name))
	}
	return err
}

// open refuses a log whose size has changed since it was finished.
func (x *logIndex) open(r *store.Record) (*os.File, error) {
	file, err := x.folder(r).Open(r.Name)
	if err != nil || r.Running() || r.Log.External {
		return file, err
	}
	if info, err := file.Stat(); err != nil || info.Size() != r.Bytes {
		file.Close()
		return nil, x.damaged(r, fmt.Sprintf("it is no longer %d bytes long", r.Bytes))
	}
	return file, nil
}

// openVerified also reads the log through, to compare it with its checksum.
func (x *logIndex) openVerified(r *store.Record) (*os.File, error) {
	file, err := x.open(r)
	if err != nil || r.Log.Checksum == nil || r.Log.External {
		return file, err
	}
	sum := logdir.NewChecksum()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, r.Bytes)); err != nil || sum.Sum32() != *r.Log.Checksum {
		file.Close()
		return nil, x.damaged(r, "it does not match its checksum")
	}
	return file, nil
}

func (x *logIndex) damaged(r *store.Record, why string) error {
	return refuse(api.StoreDamaged, "log %s is damaged: %s; what is left of it is in %s", logdir.ID(r.Name), why, x.folder(r).Path(r.Name))
}
