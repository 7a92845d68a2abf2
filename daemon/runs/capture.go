package runs

import (
	"cmp"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/store"
)

// Capture saves and previews output that a caller posted. If its spill_dir is on a hung disk, it is saved in the store.
func (x *Index) Capture(by store.Actor, from io.Reader, spec spill.Spec, exitCode *int) (api.Spilled, error) {
	if dir := cmp.Or(spec.SpillDir, os.Getenv(spill.DirVariable)); dir != "" && !spec.StoreOnly && x.hangs(spill.ExpandHome(dir)) {
		spec.SpillDir, spec.StoreOnly = "", true
	}
	spec.Erased = func() bool { return x.store.ErasedSince(by.Project, spec.DataSubject(), spec.Started) }
	return spill.Capture(from, spec, ownHost{x, by}, exitCode)
}

// hangs asks with statfs, which a network file system does not answer from a cache.
func (x *Index) hangs(dir string) bool {
	_, err := onDisk(&x.disks, logdir.Folder(dir), unresolved, func() (disk unix.Statfs_t, err error) {
		err = unix.Statfs(dir, &disk)
		return disk, err
	}, nil)
	return errors.Is(err, ErrDiskHung)
}

// ownHost lets the daemon write a run's files itself, as a supervisor would.
type ownHost struct {
	*Index
	by store.Actor
}

func (h ownHost) Folders(bool) []logdir.Folder { return []logdir.Folder{h.Home.Logs(h.by.Project)} }

func (h ownHost) Limits() history.Limits { return h.limits(h.by.Project) }

func (h ownHost) Deliver(key logdir.Key) map[string]spill.Delivery {
	stored, _ := h.Adopt(h.by, key) // if it fails, the pointer is the plain file, and a scan tries again
	deliveries := map[string]spill.Delivery{}
	for _, log := range stored.Logs {
		deliveries[log.ID+logdir.Extension] = spill.Delivery{Pointer: log.Path}
	}
	return deliveries
}

// Hurry has nothing to shorten, since we wait for no other daemon.
func (ownHost) Hurry() {}

// Release leaves the run's end to the next scan.
func (ownHost) Release(logdir.Key, logdir.Growth) {}
