package daemon

import (
	"cmp"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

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

	// mountDirs are where the daemon mounts, or would.
	mountDirs []string

	publishing sync.Mutex
	verdicts   verdicts
	awaySince  map[string]time.Time // by folder
}

// folder holds a log's file.
func (x *logIndex) folder(r *store.Record) logdir.Folder {
	return cmp.Or(logdir.Folder(r.Log.Dir), x.sideFolder(r))
}

// sideFolder holds a log's side record.
func (x *logIndex) sideFolder(r *store.Record) logdir.Folder {
	return cmp.Or(logdir.Folder(r.Log.Home), x.home.Logs(r.Project))
}

// folders hold a project's side records.
func (x *logIndex) folders(project string) []logdir.Folder {
	folders := []logdir.Folder{x.home.Logs(project)}
	for _, root := range x.home.TempRoots() {
		folders = append(folders, logdir.Folder(filepath.Join(root, project)))
	}
	return folders
}

func (x *logIndex) limits(p store.Project) logdir.Limits {
	return logdir.Limits{MaxLogBytes: min(p.Logs.MaxLogBytes, p.Logs.MaxBytes), MaxBytes: p.Logs.MaxBytes, MaxAge: p.LogLifetime(), MinFree: x.minFree}
}

// publishLimits tells writers what changed. They keep the old limits if it cannot.
func (x *logIndex) publishLimits() {
	x.publishing.Lock()
	defer x.publishing.Unlock()
	for _, p := range x.store.Projects() {
		if x.home.Logs(p.Name).Publish(x.limits(p.Project)) != nil {
			x.logger.Warn("cannot publish the log limits", "project", p.Name)
		}
	}
}
