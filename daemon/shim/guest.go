package shim

import (
	"context"
	"path/filepath"
	"time"

	"spillway/daemon/launch"
	"spillway/spill/logdir"
)

// uploadRate, in bytes a second, is the slowest that an upload may go.
const uploadRate = 10 << 20

// guest has only the socket and a token. It writes a log in a temp folder of its
// own, which no daemon scans, and uploads it once it is finished.
type guest struct{ launch.Target }

func (g guest) Limits() logdir.Limits {
	limits := logdir.DefaultLimits()
	limits.MinFree = g.Settings.MinFree
	return limits
}

func (g guest) Folders(yield func(logdir.Folder) bool) {
	for _, root := range g.Home.TempRoots(true) {
		if !yield(logdir.Folder(filepath.Join(root, ".guest"))) {
			return
		}
	}
}

func (g guest) Announce(log *logdir.Writer, finished bool) string {
	if finished && log.Home != "" {
		defer log.Home.Tidy(g.Limits(), log.Name)
		if pointer := g.upload(log); pointer != "" && log.Dir == log.Home && log.Home.Remove(log.Name, false) == nil {
			return pointer
		}
	}
	return firstThatOpens(log.Dir.Path(log.Name))
}

// upload returns the stored log's path, if that opens here and holds the same lines as ours.
func (g guest) upload(log *logdir.Writer) string {
	record, _, err := log.Home.Describe(log.Name)
	if err != nil || log.Home.Forget(log.Name) != nil || log.Dir != log.Home {
		return ""
	}
	file, err := log.Dir.Open(log.Name)
	if err != nil {
		return ""
	}
	defer file.Close()
	ctx, cancel := context.WithTimeout(context.Background(), launch.Patience+time.Duration(log.Size()/uploadRate)*time.Second)
	defer cancel()
	c := g.Client()
	defer c.Close()
	stored, err := c.Upload(ctx, log.Name, record, file)
	if err != nil || stored.Bytes != log.Size() {
		return ""
	}
	return firstThatOpens(stored.Path)
}
