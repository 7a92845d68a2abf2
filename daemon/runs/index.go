// Package runs keeps the store's index of runs in step with the files that
// supervisors write, and answers what callers ask about runs, logs and jobs.
// It knows nothing of HTTP.
package runs

import (
	"cmp"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"spillway/daemon/api"
	"spillway/daemon/home"
	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/store"
)

// Config connects an Index to its surroundings.
type Config struct {
	Home    home.Dir
	MinFree int64
	// MountDirs are where the daemon mounts, or would.
	MountDirs []string
	// MountPath returns where a record shows, or "" if its project is not mounted.
	MountPath func(*store.Record) string
	// Fleet is nil on a host that is in none.
	Fleet    Fleet
	HostName string
	Now      func() time.Time
	Logger   *slog.Logger
}

// Index is safe for concurrent use.
type Index struct {
	Config
	store *store.Store

	publishing sync.Mutex
	// ending is set once the daemon takes no more runs.
	ending atomic.Bool
	// uploading locks a run from when an upload's file takes its place until the index has it.
	uploading runLocks
	positions sync.Mutex
	guests    guestJobs
	// scannedSizes holds the size of each side record at the last ScanInTurn.
	scannedSizes map[logdir.Key]int64
	// noticed is when the last notice came, in nanoseconds.
	noticed   atomic.Int64
	verified  verifiedLogs
	away      awayFolders
	disks     disks
	stuckRuns sync.Map // by logdir.Key, each stuckRun
	// removedLate holds each lateRemoval until the next try, which then need not ask a disk that is always too slow.
	removedLate sync.Map
	// home is the data directory as it was when the store was opened.
	home     os.FileInfo
	unsynced unsyncedLogs
	damage   sync.Map // the logs that failed their last check: by version, the fileStamp that each had then
}

// Open opens the store in the data directory, with the hook that removes its logs' files. The caller closes the store.
func Open(config Config, options store.Options) (*Index, *store.Store, error) {
	x := &Index{Config: config, away: awayFolders{since: map[string]time.Time{}}}
	x.guests = guestJobs{connected: map[jobKey]*guestJob{}, lastSeen: map[jobKey]time.Time{}, since: x.Now()}
	options.RemoveFiles, options.SyncRemovals, options.Now, options.Logger = x.removeFiles, x.syncRemovals, x.Now, x.Logger
	if x.Fleet != nil {
		options.FleetTime = x.Fleet.FleetTime
	}
	onChange := options.OnChange
	options.OnChange = func(changes []store.Change) {
		if x.noteChanges(changes); onChange != nil {
			onChange(changes)
		}
	}
	var err error
	if x.home, err = os.Stat(string(x.Home)); err != nil {
		return nil, nil, err
	}
	if x.store, err = store.Open(string(x.Home), options); err != nil {
		return nil, nil, err
	}
	x.PublishLimits()
	for _, p := range x.store.Projects() {
		x.removeCutUploads(p.Name)
		for newest := range x.store.Runs(p.Name, nil) {
			x.Home.Logs(p.Name).RaiseOrder(newest.Run.Order)
			break
		}
	}
	return x, x.store, nil
}

// checkHome fails while the data directory is not at its path. Every file would seem deleted then.
func (x *Index) checkHome() error {
	if now, _ := os.Stat(string(x.Home)); !os.SameFile(x.home, now) {
		return api.Unavailable.Errorf("the data directory is no longer at %s: remove any folder that a command has made there since and move it back, or run `spillway stop`", x.Home)
	}
	return nil
}

// folder holds a log's file.
func (x *Index) folder(log *store.Record) logdir.Folder {
	return cmp.Or(logdir.Folder(log.Log.SpillDir), logdir.Folder(log.Log.TempDir), x.Home.Logs(log.Project))
}

// key finds a run's side record, while it has one.
func (x *Index) key(run *store.Record) logdir.Key {
	return logdir.Key{Folder: cmp.Or(logdir.Folder(run.Run.TempDir), x.Home.Logs(run.Project)), Order: run.Run.Order, ID: run.Run.ID}
}

// folders are those in which a project's side records are looked for.
func (x *Index) folders(project string) []logdir.Folder {
	folders := []logdir.Folder{x.Home.Logs(project)}
	for _, root := range x.Home.TempRoots() {
		folders = append(folders, logdir.Folder(filepath.Join(root, project)))
	}
	return folders
}

func (x *Index) limits(project string) history.Limits {
	p, _ := x.store.Project(project) // callers name a project that exists, and none is ever removed
	return history.Limits{
		MaxLogBytes: min(p.Logs.MaxLogBytes, p.Logs.MaxBytes), MaxBytes: p.Logs.MaxBytes, MaxAge: p.LogLifetime(), MinFree: x.MinFree,
		LongIDs: x.Fleet != nil && !x.ending.Load() || x.store.Membership().Fleet != uuid.Nil,
	}
}

// PublishLimits tells writers what changed. They keep the old limits if it cannot.
func (x *Index) PublishLimits() {
	x.publishing.Lock()
	defer x.publishing.Unlock()
	for _, p := range x.store.Projects() {
		if x.checkHome() == nil && x.Home.Logs(p.Name).Publish(x.limits(p.Name)) != nil {
			x.Logger.Warn("cannot publish the log limits", "project", p.Name)
		}
	}
}

// PublishLastLimits is for a daemon that ends. If it never got to join its fleet, a later run
// with no database set is the host's own, and must show that by a short id.
func (x *Index) PublishLastLimits() {
	x.ending.Store(true)
	x.PublishLimits()
}
