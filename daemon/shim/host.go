package shim

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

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
	return owner{t}
}

// owner writes logs where its daemon adopts them.
type owner struct{ launch.Target }

func (o owner) project() string { return cmp.Or(o.Project, api.DefaultProject) }

func (o owner) Limits() logdir.Limits {
	limits := o.Home.Logs(o.project()).Limits()
	limits.MinFree = cmp.Or(o.Settings.MinFree, limits.MinFree)
	return limits
}

func (o owner) Folders(yield func(logdir.Folder) bool) {
	if !yield(o.Home.Logs(o.project())) {
		return
	}
	if root, ok := o.Home.TempRoot(); ok {
		yield(logdir.Folder(filepath.Join(root, o.project())))
	}
}

func (o owner) Announce(log *logdir.Writer, stage spill.Stage) string {
	file := log.Dir.Path(log.Name)
	// A pointer in a folder that the caller chose needs no daemon, and a scan finds its side record, unless that is in a temp folder.
	if chosen := log.Dir != log.Home; log.Home != "" && (!chosen || log.Home != o.Home.Logs(o.project())) {
		o.NoAutostart = o.NoAutostart || chosen || stage == spill.DoneUnseen
		ctx, cancel := context.WithTimeout(context.Background(), launch.Patience)
		defer cancel()
		c := o.Client()
		defer c.Close()
		adopted, err := client.Call(ctx, c, api.AdoptLog, api.Adopt{Folder: string(log.Home), Name: log.Name})
		if err == nil {
			return firstThatOpens(adopted.Path, file)
		}
	}
	if _, held := o.Home.Holder(); !held && stage != spill.Live && log.Home != "" {
		log.Home.Tidy(o.Limits(), log.Name)
	}
	return firstThatOpens(file)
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
