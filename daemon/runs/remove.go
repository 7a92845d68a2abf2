package runs

import (
	"errors"
	"os"

	"spillway/spill/logdir"
	"spillway/store"
)

// removeFiles is the store's hook for a log or a run that it has removed. It may not call the store.
func (x *Index) removeFiles(r *store.Record, erased bool) error {
	switch {
	case r.Log != nil:
		_ = os.Remove(x.positionFile(r)) // few logs have one
		return x.removeLog(r, erased)
	case erased:
		return x.shred(r.Project, x.key(r))
	case r.Run.TempDir != "": // a sandbox's own temp folder is not scanned, so nothing else would remove the side record
		if side, err := x.key(r).Read(); err == nil && !side.Live {
			return side.Remove()
		}
	}
	return nil
}

func (x *Index) removeLog(log *store.Record, shred bool) error {
	err := x.folder(log).Remove(log.Name, shred)
	if err == nil && shred && x.folder(log) != x.Home.Logs(log.Project) {
		// On another disk than the keys, a power cut could bring the file back with nothing to describe it.
		if err = x.folder(log).Sync(); logdir.Gone(err) {
			return nil
		}
	}
	return err
}

// shred destroys an erased run's side record and the logs that it lists, which may be newer than the index.
func (x *Index) shred(project string, key logdir.Key) error {
	side, err := key.Shred()
	for _, log := range side.Logs {
		if place, untrusted := x.locate(project, side, log); untrusted == nil {
			err = errors.Join(err, x.removeLog(&store.Record{Project: project, Name: log.Name, Log: &place}, true))
		}
	}
	return err
}
