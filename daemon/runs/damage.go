package runs

import (
	"context"
	"os"

	"spillway/spill/logdir"
	"spillway/store"
)

// checkedAtStart is how many bytes of each project's newest logs a start compares with their checksums.
// A power cut harms only the newest, and reading them all could take minutes.
const checkedAtStart = 1 << 30

// CheckNewestLogs looks for the damage that a file's size does not show.
func (x *Index) CheckNewestLogs(ctx context.Context) {
	var external []*store.Record
	for _, p := range x.store.Projects() {
		var checked int64
		for log := range x.store.Logs(p.Name, nil) {
			if checked >= checkedAtStart || ctx.Err() != nil {
				break
			}
			if checked += log.Bytes; log.Log.External() {
				external = append(external, log)
			} else {
				x.checkLog(log)
			}
		}
	}
	// A read of a spill_dir may hang for good, so these come last, and nobody waits for them.
	go func() {
		for _, log := range external {
			if ctx.Err() == nil {
				x.checkLog(log)
			}
		}
	}()
}

// checkLog notes whether a finished log is damaged. One that cannot be opened just now is not.
func (x *Index) checkLog(log *store.Record) {
	if log.Running() {
		return
	}
	if file, err := x.OpenOwnVerified(log); err == nil {
		file.Close()
	}
}

// IsDamaged goes by the file's size, and by what the last check of its checksum found.
// It reads only a file that has changed since it failed that check, which somebody may have mended.
func (x *Index) IsDamaged(log *store.Record) bool {
	if remote := log.Remote(); remote != nil {
		return remote.Damaged
	}
	failedAs, failed := x.damage.Load(log.Version)
	if log.Running() || log.Log.External() && !failed {
		return failed
	}
	damaged, err := onDiskOf(x, log, wholeFiles, func() (bool, error) { return x.isFileDamaged(log, failedAs, failed), nil }, nil)
	return damaged || err != nil // a log whose disk hangs stays as it was last found
}

func (x *Index) isFileDamaged(log *store.Record, failedAs any, failed bool) bool {
	info, err := os.Lstat(x.folder(log).Path(log.Name))
	if err != nil {
		return failed && !logdir.Gone(err)
	}
	if failed && failedAs != stampOf(info) {
		x.checkLog(log)
		_, failed = x.damage.Load(log.Version)
	}
	return failed || !log.Log.External() && info.Size() != log.Bytes
}

// DamagedLogs returns the ids of a project's damaged logs, newest first.
func (x *Index) DamagedLogs(project string) (ids []string) {
	for log := range x.store.Logs(project, nil) {
		if x.IsDamaged(log) {
			ids = append(ids, logdir.ID(log.Name))
		}
	}
	return ids
}
