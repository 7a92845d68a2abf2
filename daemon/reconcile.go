package daemon

import (
	"errors"
	"os"
	"time"

	"spillway/spill/logdir"
	"spillway/store"
)

// awayFor is how long a caller's folder may be missing, as on a disk not yet mounted, before its logs are forgotten.
const awayFor = 24 * time.Hour

// reconcile forgets logs whose files are gone, and removes old files that nothing describes. Only upkeep calls it.
func (x *logIndex) reconcile() (err error) {
	away := map[string]time.Time{}
	for _, p := range x.store.Projects() {
		for r := range x.store.Logs(p.Name) {
			if _, missing := os.Lstat(x.folder(r).Path(r.Name)); !logdir.Gone(missing) {
				continue
			}
			if _, missing := os.Lstat(r.Log.Dir); r.Log.External() && missing != nil {
				if away[r.Log.Dir] = x.awaySince[r.Log.Dir]; away[r.Log.Dir].IsZero() {
					away[r.Log.Dir] = time.Now()
				}
				if time.Since(away[r.Log.Dir]) < awayFor {
					continue
				}
			}
			if failed := x.store.DeleteLog(store.Actor{Project: p.Name}, r.Name); !errors.Is(failed, store.ErrNotFound) {
				err = errors.Join(err, failed)
			}
		}
		err = errors.Join(err, x.removeOrphans(p.Name, p.LogLifetime()))
	}
	x.awaySince = away
	return err
}

// removeOrphans removes a project's log files that have neither a side record nor
// a readable entry, once they are of an age. Only damage leaves such files.
func (x *logIndex) removeOrphans(project string, age time.Duration) (err error) {
	indexed := func(name string) bool {
		_, err := x.store.Log(project, name)
		return err == nil
	}
	for _, folder := range x.folders(project) {
		for _, name := range folder.Names() {
			if indexed(name) {
				continue
			}
			// An adoption meanwhile removes the side record only after it has indexed the log.
			_, _, described := folder.Describe(name)
			info, missing := os.Lstat(folder.Path(name))
			if logdir.Gone(described) && !indexed(name) && missing == nil && time.Since(info.ModTime()) >= age {
				err = errors.Join(err, folder.Remove(name, true))
			}
		}
	}
	return err
}
