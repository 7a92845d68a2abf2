package shim

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"spillway/daemon/api"
	"spillway/daemon/launch"
	"spillway/spill"
	"spillway/spill/logdir"
)

const (
	// uploadRate, in bytes a second, is the slowest that an upload may go.
	uploadRate = 10 << 20
	// guestPrefix starts the name of a guest's folder, and of no project's.
	guestPrefix = ".guest-"
	// unsentSuffix marks a log whose upload failed. Whoever removes the mark tries again.
	unsentSuffix = ".unsent"
)

// guest has only the socket and a token. It writes a log in a temp folder of its
// own, which no daemon scans, and uploads it once it is finished.
type guest struct {
	launch.Target
	// printed holds the names of the logs whose local path was given out while they ran.
	printed sync.Map
}

func (g *guest) Limits() logdir.Limits {
	limits := logdir.DefaultLimits()
	limits.MinFree = g.Settings.MinFree
	return limits
}

// Folders are the token's own, so that an unsent log never goes to another token's project.
func (g *guest) Folders(yield func(logdir.Folder) bool) {
	name := fmt.Sprintf("%s%.8x", guestPrefix, sha256.Sum256([]byte(g.Token)))
	if root, ok := g.Home.TempRoot(); ok {
		yield(logdir.Folder(filepath.Join(root, name)))
	}
}

func (g *guest) Announce(log *logdir.Writer, stage spill.Stage) (pointer string, stray error) {
	local := log.Dir.Path(log.Name)
	switch {
	case stage == spill.Live:
		g.printed.Store(log.Name, true)
	case log.Dir == log.Home:
		defer g.tidy(log)
		stored, err := g.send(log.Home, log.Name)
		if err != nil {
			return firstThatOpens(local), err
		}
		g.sendUnsent(log.Home)
		if stored == "" {
			break
		}
		if _, printed := g.printed.Load(log.Name); printed {
			redirect(local, stored)
		} else {
			_ = log.Home.Remove(log.Name, false) // what stays is tidied later
		}
		return stored, nil
	case log.Home != "":
		_ = log.Home.Forget(log.Name) // a log in a folder that the caller chose is the caller's
	}
	return firstThatOpens(local), nil
}

// send uploads a finished log, or marks it unsent. It returns the stored log's
// path, if that opens here and holds the same lines as ours.
func (g *guest) send(folder logdir.Folder, name string) (stored string, err error) {
	record, _, err := folder.Describe(name)
	if err != nil {
		return "", err
	}
	file, err := folder.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), launch.Patience+time.Duration(info.Size()/uploadRate)*time.Second)
	defer cancel()
	c := g.Client()
	defer c.Close()
	log, err := c.Upload(ctx, name, record, file)
	if err != nil && !errors.Is(err, api.Conflict) { // a conflict is an earlier try whose reply was lost
		_ = os.WriteFile(folder.Path(name+unsentSuffix), nil, 0o600) // without the mark, the log only stays here
		return "", err
	}
	_ = folder.Forget(name) // it goes with the log otherwise
	if log.Bytes != info.Size() {
		return "", nil
	}
	return firstThatOpens(log.Path), nil
}

// sendUnsent catches up after an outage, for as long as a command can be kept waiting.
func (g *guest) sendUnsent(folder logdir.Folder) {
	entries, _ := os.ReadDir(string(folder))
	deadline := time.Now().Add(launch.Patience)
	for _, entry := range entries {
		name, marked := strings.CutSuffix(entry.Name(), unsentSuffix)
		if marked && time.Now().Before(deadline) && os.Remove(folder.Path(entry.Name())) == nil {
			if stored, _ := g.send(folder, name); stored != "" {
				redirect(folder.Path(name), stored)
			}
		}
	}
}

// redirect replaces a local log with a link to the stored one. A pointer that
// was printed still opens, and an erasure leaves no copy behind it.
func redirect(local, stored string) {
	_ = renameio.Symlink(stored, local) // the copy serves if this fails
}

// tidy also covers the folders of tokens that are no longer used.
func (g *guest) tidy(written *logdir.Writer) {
	root := filepath.Dir(string(written.Home))
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), guestPrefix) {
			logdir.Folder(filepath.Join(root, entry.Name())).Tidy(g.Limits(), written.Name)
		}
	}
}
