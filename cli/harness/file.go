package harness

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

const (
	maxSettings = 16 << 20
	maxLinks    = 40
)

// file is a settings file as it was read.
type file struct {
	// path has its links followed, so that a write leaves them links.
	path string
	text []byte
	info fs.FileInfo // nil if there is no file
}

func readFile(path string) (f file, err error) {
	f.path = followLinks(path)
	switch f.info, err = os.Stat(f.path); {
	case errors.Is(err, fs.ErrNotExist):
		return f, nil
	case err != nil:
		return f, err
	case !f.info.Mode().IsRegular() || f.info.Size() > maxSettings:
		return f, fmt.Errorf("it is not a regular file of at most %d MiB", maxSettings>>20)
	}
	f.text, err = os.ReadFile(f.path)
	return f, err
}

// ReadFile returns the text of a settings file, which is empty if there is none. It refuses what a read could hang on.
func ReadFile(path string) ([]byte, error) {
	f, err := readFile(path)
	return f.text, err
}

// followLinks is filepath.EvalSymlinks for a link whose target need not exist yet.
func followLinks(path string) string {
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		path = target
	}
	return path
}

// checkWritable refuses a file that its owner has made read-only, which a rename would replace all the same.
func (f file) checkWritable() error {
	if f.info != nil && (f.info.Mode()&0o200 == 0 || unix.Access(f.path, unix.W_OK) != nil) {
		return errors.New("it is read-only")
	}
	return nil
}

// replace writes the file anew in one step, with the mode and the owner that it had.
func (f file) replace(text []byte) error {
	dir := filepath.Dir(f.path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	next, err := renameio.NewPendingFile(f.path, renameio.WithTempDir(dir), renameio.WithPermissions(0o600), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer next.Cleanup() //nolint:errcheck // after a rename there is nothing to clean
	if _, err := next.Write(text); err != nil {
		return err
	}
	if f.info != nil {
		owner := f.info.Sys().(*syscall.Stat_t)
		_ = next.Chown(int(owner.Uid), int(owner.Gid)) // only root may give a file away
	}
	if now, err := readFile(f.path); err != nil || !bytes.Equal(now.text, f.text) {
		return errors.New("another program changed it meanwhile: try again")
	}
	return next.CloseAtomicallyReplace()
}

// missingDirs returns the folders that replace would make, deepest first.
func (f file) missingDirs() (dirs []string) {
	for dir := filepath.Dir(f.path); ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			return dirs
		}
		dirs = append(dirs, dir)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
