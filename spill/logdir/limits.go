package logdir

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

const limitsFile = ".limits.json"

// Limits is a project's allowance, which the daemon publishes for writers that cannot ask it.
type Limits struct {
	MaxLogBytes int64         `json:"max_log_bytes"`
	MaxBytes    int64         `json:"max_bytes"`
	MaxAge      time.Duration `json:"max_age_ns"`
	// MinFree is the disk space to leave free; 0 means DefaultFloor.
	MinFree int64 `json:"min_free,omitempty"`
}

// Limits returns what was published, or the defaults.
func (f Folder) Limits() Limits {
	if l, ok := f.Published(); ok {
		return l
	}
	return DefaultLimits()
}

// Published returns the limits that a daemon left here, which it does for each of its projects.
func (f Folder) Published() (l Limits, ok bool) {
	if file, err := f.open(limitsFile, unix.O_RDONLY); err == nil {
		defer file.Close()
		if json.NewDecoder(io.LimitReader(file, maxSideBytes)).Decode(&l) == nil && min(l.MaxLogBytes, l.MaxBytes, int64(l.MaxAge)) > 0 {
			return l, true
		}
	}
	return Limits{}, false
}

// DefaultLimits apply until a daemon publishes others.
func DefaultLimits() Limits {
	return Limits{MaxLogBytes: 1 << 30, MaxBytes: 10 << 30, MaxAge: 7 * 24 * time.Hour}
}

// Publish creates the folder and leaves the limits in it.
func (f Folder) Publish(l Limits) error {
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
func DefaultFloor(disk *unix.Statfs_t) int64 { return min(1<<30, int64(disk.Blocks)*disk.Bsize/20) }

// spare is how much may still be written to a disk. One that reports no size has no floor.
func (l Limits) spare(fd uintptr) int64 {
	var disk unix.Statfs_t
	if unix.Fstatfs(int(fd), &disk) != nil || disk.Blocks == 0 {
		return l.MaxLogBytes
	}
	return int64(disk.Bavail)*disk.Bsize - cmp.Or(l.MinFree, DefaultFloor(&disk))
}

// Tidy applies the total and the age to finished logs, in a daemon's stead. It spares
// the log that was just written, and the others of its command.
func (f Folder) Tidy(l Limits, written string) {
	_, spareRun, _ := ParseName(written)
	var logs []os.FileInfo
	var total int64
	for _, name := range f.Names() {
		if info, err := os.Lstat(f.Path(name)); err == nil {
			logs = append(logs, info)
			total += info.Size()
		}
	}
	slices.SortFunc(logs, func(a, b os.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, log := range logs {
		if total <= l.MaxBytes && time.Since(log.ModTime()) < l.MaxAge {
			return
		}
		_, run, _ := ParseName(log.Name())
		if _, running, _ := f.Describe(log.Name()); !running && run != spareRun && f.Remove(log.Name(), false) == nil {
			_ = f.Forget(log.Name()) // a scan clears what this leaves
			total -= log.Size()
		}
	}
}
