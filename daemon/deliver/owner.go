package deliver

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/launch"
	"spillway/spill"
	"spillway/spill/history"
	"spillway/spill/logdir"
)

// owner writes a run's files where its daemon adopts them.
type owner struct {
	launch.Target
	patience
	// unanswered is set once the daemon has kept us waiting in vain.
	unanswered error
	// unannounced is set once the run has a log of which no daemon was told.
	unannounced bool
}

func (o *owner) project() string { return cmp.Or(o.Project, api.DefaultProject) }

// own is the project's folder in the data directory, which every scan covers.
func (o *owner) own() logdir.Folder { return o.Home.Logs(o.project()) }

func (o *owner) Limits() history.Limits {
	limits := o.own().Limits()
	limits.MinFree = cmp.Or(o.Settings.MinFree, limits.MinFree)
	limits.LongIDs = limits.LongIDs || o.Fleet.IsMeant() // no daemon may have run here yet
	return limits
}

func (o *owner) Folders(withTemp bool) (folders []logdir.Folder) {
	if o.Home.Ended() {
		return nil
	}
	folders = append(folders, o.own())
	if withTemp {
		if root, ok := o.Home.TempRoot(); ok {
			folders = append(folders, logdir.Folder(filepath.Join(root, o.project())))
		}
	}
	return folders
}

func (o *owner) Deliver(key logdir.Key) map[string]spill.Delivery {
	side, err := key.Read()
	if err != nil {
		return nil // the run was erased, and its logs with it
	}
	// A pointer into a spill_dir is the file's own path, so it needs no daemon.
	wantsMount := slices.ContainsFunc(side.Logs, func(log logdir.Log) bool { return log.Dir == "" && !log.Provisional })
	if !wantsMount && key.Folder == o.own() {
		o.unannounced = true
		return nil
	}
	stored, err := o.notify(key, wantsMount)
	deliveries := map[string]spill.Delivery{}
	for _, log := range side.Logs {
		i := slices.IndexFunc(stored.Logs, func(s api.RunLog) bool { return s.ID == logdir.ID(log.Name) })
		switch {
		case i >= 0:
			deliveries[log.Name] = spill.Delivery{Pointer: ifItOpens(stored.Logs[i].Path)}
		case err == nil:
			deliveries[log.Name] = spill.Delivery{NotIndexed: "the daemon cannot read it, or does not trust its folder"}
		case errors.Is(err, client.ErrNoToken) || errors.Is(err, api.Unauthenticated):
			deliveries[log.Name] = spill.Delivery{NotIndexed: "the daemon that answers has another data directory, or that was moved"}
		case errors.Is(err, api.NotFound) || errors.Is(err, api.Forbidden) || !o.scanned(key.Folder):
			deliveries[log.Name] = spill.Delivery{NotIndexed: err.Error()}
		case !o.projectIsKnown() && errors.Is(err, api.Unavailable):
			deliveries[log.Name] = spill.Delivery{NotIndexed: "the daemon cannot tell yet whether there is a project " + o.project()}
		case !o.projectIsKnown():
			deliveries[log.Name] = spill.Delivery{NotIndexed: "no daemon answers, and there may be no project " + o.project()}
		}
	}
	return deliveries
}

// projectIsKnown reports whether a daemon has ever said that the project exists. It scans no other's folder.
func (o *owner) projectIsKnown() bool {
	_, published := o.own().Published()
	return published || o.project() == api.DefaultProject
}

// scanned reports whether the daemon finds a folder's side records without a notice. It might not find
// even those in the usual temp folder, since a sandbox can have a /tmp of its own.
func (o *owner) scanned(folder logdir.Folder) bool { return folder == o.own() }

func (o *owner) notify(key logdir.Key, mayStart bool) (api.Stored, error) {
	if o.unanswered != nil {
		return api.Stored{}, o.unanswered
	}
	ctx, cancel := o.wait(launch.Patience, 0)
	defer cancel()
	t := o.Target
	t.NoAutostart = t.NoAutostart || !mayStart
	c := t.Client()
	defer c.Close()
	stored, err := client.Call(ctx, c, api.AdoptRun, key)
	if err != nil && ctx.Err() != nil {
		o.unanswered = errors.New("the daemon does not answer")
		return stored, o.unanswered
	}
	return stored, err
}

func (o *owner) Release(key logdir.Key, grown logdir.Growth) {
	if !o.scanned(key.Folder) {
		if _, err := o.notify(key, false); err == nil {
			key.Folder.ForgetUsage()
			return
		}
	}
	if !grown.MayTidy() {
		return
	}
	if _, held := o.Home.Holder(); held && o.scanned(key.Folder) {
		return
	}
	key.Folder.TidyIfDue(grown, o.Limits(), time.Now(), key.ID)
	if o.unannounced && key.Folder.CountSpillDirRun() {
		_, _ = o.notify(key, true) // if none starts, the records wait on
	}
}
