package logdir

import (
	"cmp"
	"encoding/json"
	"io"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"spillway/spill/history"
	"spillway/spill/space"
)

// limitsFile holds the project's limits, which the daemon publishes for writers that cannot ask it.
const limitsFile = ".limits.json"

// Limits returns what was published, or the defaults.
func (f Folder) Limits() history.Limits {
	if l, ok := f.Published(); ok {
		return l
	}
	return history.DefaultLimits()
}

// Published returns the limits that a daemon left here, which it does for each of its projects.
func (f Folder) Published() (l history.Limits, ok bool) {
	if file, err := f.open(limitsFile, unix.O_RDONLY); err == nil {
		defer file.Close()
		if json.NewDecoder(io.LimitReader(file, maxSideBytes)).Decode(&l) == nil && min(l.MaxLogBytes, l.MaxBytes, int64(l.MaxAge)) > 0 {
			return l, true
		}
	}
	return history.Limits{}, false
}

// Publish creates the folder and leaves the limits in it. From then on it is the daemon that applies them.
func (f Folder) Publish(l history.Limits) error {
	f.ForgetUsage()
	if now, _ := f.Published(); now == l {
		return f.Make()
	}
	text, err := json.Marshal(l)
	if err != nil {
		return err
	}
	if err := f.Make(); err != nil {
		return err
	}
	return renameio.WriteFile(f.Path(limitsFile), text, 0o600, renameio.WithTempDir(string(f)))
}

// DefaultFloor is 1 GiB, or 5% of a disk too small for that.
func DefaultFloor(disk *unix.Statfs_t) int64 { return min(1<<30, space.Total(disk)/20) }

// spareBytes is how much may still be written to a disk. One that reports no size has no floor.
func spareBytes(l history.Limits, fd uintptr) int64 {
	var disk unix.Statfs_t
	if unix.Fstatfs(int(fd), &disk) != nil || disk.Blocks == 0 {
		return l.MaxLogBytes
	}
	return space.Free(&disk) - cmp.Or(l.MinFree, DefaultFloor(&disk))
}
