package runs

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"spillway/spill/logdir"
	"spillway/store"
)

const (
	syncEvery = time.Second
	// writebackWithin is, generously, how long the kernel leaves a file's bytes unwritten by itself.
	writebackWithin = 10 * time.Minute
)

// unsyncedLogs holds the finished logs that may not be on disk yet. A supervisor does not sync its own, since the reply would wait.
type unsyncedLogs struct {
	mu   sync.Mutex
	logs []*store.Record
}

func (u *unsyncedLogs) add(logs ...*store.Record) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.logs = append(u.logs, logs...)
}

func (u *unsyncedLogs) take() (logs []*store.Record) {
	u.mu.Lock()
	defer u.mu.Unlock()
	logs, u.logs = u.logs, nil
	return logs
}

// noteChanges hears of each commit. It may not call the store.
func (x *Index) noteChanges(changes []store.Change) {
	for _, c := range changes {
		switch {
		case c.New != nil && c.New.Log != nil && !c.New.Running():
			x.unsynced.add(c.New)
		case c.New == nil && c.Old != nil:
			x.damage.Delete(c.Old.Version)
		}
	}
}

// KeepLogsSynced puts each finished log on disk soon after the index has it, until ctx ends.
func (x *Index) KeepLogsSynced(ctx context.Context) {
	// The last daemon may have been killed before it came to these.
	for _, p := range x.store.Projects() {
		for log := range x.store.Logs(p.Name, nil) {
			if !log.Running() && x.Now().Sub(log.Updated.Time()) < writebackWithin {
				x.unsynced.add(log)
			}
		}
	}
	started := x.Now()
	ticker := time.NewTicker(syncEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
		x.syncDueLogs(func(logs []*store.Record) {
			x.syncLogs(logs)
			for _, log := range logs {
				// A power cut may lie between its end and its adoption, which took the file's size as it found it.
				if log.Updated.Time().Before(started) && ctx.Err() == nil {
					x.checkLog(log)
				}
			}
		})
	}
}

// syncDueLogs hands the logs in our own folders to syncAll first, and then those of each spill_dir, which it does not wait long for.
func (x *Index) syncDueLogs(syncAll func([]*store.Record)) {
	bySpillDir := map[string][]*store.Record{}
	for _, log := range x.unsynced.take() {
		bySpillDir[log.Log.SpillDir] = append(bySpillDir[log.Log.SpillDir], log)
	}
	syncAll(bySpillDir[""])
	delete(bySpillDir, "")
	for dir, logs := range bySpillDir {
		var begun atomic.Bool
		_, _ = onDisk(&x.disks, logdir.Folder(dir), wholeFiles, func() (struct{}, error) {
			begun.Store(true)
			syncAll(logs)
			return struct{}{}, nil
		}, nil)
		if !begun.Load() { // one that has begun ends by itself
			x.unsynced.add(logs...)
		}
	}
}

func (x *Index) syncLogs(logs []*store.Record) {
	report := func(err error) {
		if err != nil && !notOurs(err) {
			x.Logger.Warn("cannot sync a log, so a power cut may damage it", "error", logdir.Cause(err))
		}
	}
	folders := map[logdir.Folder]bool{}
	for _, log := range logs {
		file, err := x.folder(log).Open(log.Name)
		if err == nil {
			folders[x.folder(log)] = true
			err = errors.Join(file.Sync(), file.Close())
		}
		report(err)
	}
	for folder := range folders {
		report(folder.Sync())
	}
}
