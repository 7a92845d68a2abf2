package logdir

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/moby/sys/mountinfo"
)

// A log's file may be missing because its folder is, and may then come back.
var (
	ErrNotMounted    = errors.New("its disk is not mounted")
	ErrFolderMissing = errors.New("its folder is missing")
)

// MountPoint returns where the disk that holds the folder is mounted, or "" for the root.
func (f Folder) MountPoint() string {
	for dir := string(f); filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if mounted, _ := mountinfo.Mounted(dir); mounted {
			return dir
		}
	}
	return ""
}

// Away says why a file that is not in the folder may exist all the same, given the folder's MountPoint when it was written.
// It returns nil if the file must have been deleted.
func (f Folder) Away(mountPoint string) error {
	if mountPoint != "" {
		if mounted, _ := mountinfo.Mounted(mountPoint); !mounted {
			return ErrNotMounted
		}
	}
	if _, err := os.Lstat(string(f)); err != nil {
		return ErrFolderMissing
	}
	return nil
}
