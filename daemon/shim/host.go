package shim

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"sync/atomic"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/launch"
	"spillway/spill"
	"spillway/spill/logdir"
)

func newHost(t launch.Target) spill.Host {
	if t.Guest() {
		return &guest{Target: t}
	}
	return owner{t, new(atomic.Bool)}
}

// owner writes logs where its daemon adopts them.
type owner struct {
	launch.Target
	// unanswered is set once the daemon has kept us waiting in vain.
	unanswered *atomic.Bool
}

func (o owner) project() string { return cmp.Or(o.Project, api.DefaultProject) }

func (o owner) Limits() logdir.Limits {
	limits := o.Home.Logs(o.project()).Limits()
	limits.MinFree = cmp.Or(o.Settings.MinFree, limits.MinFree)
	return limits
}

func (o owner) Folders(yield func(logdir.Folder) bool) {
	if o.Home.Ended() || !yield(o.Home.Logs(o.project())) {
		return
	}
	if root, ok := o.Home.TempRoot(); ok {
		yield(logdir.Folder(filepath.Join(root, o.project())))
	}
}

func (o owner) Announce(log *logdir.Writer, stage spill.Stage) (pointer string, stray error) {
	file := log.Dir.Path(log.Name)
	// A pointer in a folder that the caller chose needs no daemon, and a scan finds its side record, unless that is in a temp folder.
	if chosen := log.Dir != log.Home; log.Home != "" && !o.unanswered.Load() && (!chosen || log.Home != o.Home.Logs(o.project())) {
		o.NoAutostart = o.NoAutostart || chosen || stage == spill.DoneUnseen
		ctx, cancel := context.WithTimeout(context.Background(), launch.Patience)
		defer cancel()
		c := o.Client()
		defer c.Close()
		adopted, err := client.Call(ctx, c, api.AdoptLog, api.Adopt{Folder: string(log.Home), Name: log.Name})
		if err == nil {
			return firstThatOpens(adopted.Path, file), nil
		}
		o.unanswered.Store(ctx.Err() != nil)
	}
	if _, held := o.Home.Holder(); !held && stage != spill.Live && log.Home != "" {
		log.Home.Tidy(o.Limits(), log.Name)
	}
	return firstThatOpens(file), nil
}

func firstThatOpens(paths ...string) string {
	for _, path := range paths {
		if file, err := os.Open(path); err == nil {
			file.Close()
			return path
		}
	}
	return ""
}
