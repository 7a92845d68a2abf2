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
	for _, p := range x.store.Projects() {
		var checked int64
		for log := range x.store.Logs(p.Name, nil) {
			if checked >= checkedAtStart || ctx.Err() != nil {
				break
			}
			x.checkLog(log)
			checked += log.Bytes
		}
	}
}

// checkLog notes whether a finished log is damaged. One that cannot be opened just now is not.
func (x *Index) checkLog(log *store.Record) {
	if log.Running() {
		return
	}
	file, err := x.OpenVerified(log)
	if err != nil {
		return
	}
	defer file.Close()
	if !log.Log.External() || log.Log.Checksum == nil {
		return
	}
	// A file in a spill_dir is its caller's to edit, so it is held to its checksum only if nobody has written it since.
	if info, err := file.Stat(); err == nil && !info.ModTime().After(log.Updated) {
		if matches, err := matchesChecksum(file, log); err == nil && !matches {
			x.damage.Store(log.Version, true)
		}
	}
}

// isDamaged reads no content: it goes by the file's size, and by what the last check of its checksum found.
func (x *Index) isDamaged(log *store.Record) bool {
	if _, known := x.damage.Load(log.Version); known || log.Running() || log.Log.External() {
		return known
	}
	info, err := os.Lstat(x.folder(log).Path(log.Name))
	return err == nil && info.Size() != log.Bytes
}

// DamagedLogs returns the ids of a project's damaged logs, newest first.
func (x *Index) DamagedLogs(project string) (ids []string) {
	for log := range x.store.Logs(project, nil) {
		if x.isDamaged(log) {
			ids = append(ids, logdir.ID(log.Name))
		}
	}
	return ids
}
