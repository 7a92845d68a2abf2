// Package logdir is the files that supervisors write and the daemon reads: logs,
// for each run a side record that describes it and its logs, and the files by which a live job is reached.
//
// A sandbox may be given these folders to write in, so nothing in them is
// trusted: no link is followed, and only regular files of our own user count.
package logdir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Folder holds log files. Its last element may not be a link.
type Folder string

// Path returns where a log's file lies.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// ErrUntrusted marks a file that is not a plain one of our user.
var ErrUntrusted = errors.New("not a regular file of this user, or a link")

// in calls fn with a descriptor for the folder that holds name, and name's last element.
func (f Folder) in(name string, fn func(dir int, base string) error) error {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	dir, err := unix.Open(string(f), flags, 0)
	sub, base := filepath.Split(name)
	if err == nil && sub != "" {
		defer unix.Close(dir)
		dir, err = unix.Openat(dir, filepath.Clean(sub), flags, 0)
	}
	if err == nil {
		defer unix.Close(dir)
		err = fn(dir, base)
	}
	if err != nil {
		return &fs.PathError{Op: "open", Path: f.Path(name), Err: err}
	}
	return nil
}

func (f Folder) open(name string, flags int) (file *os.File, err error) {
	err = f.in(name, func(dir int, base string) error {
		// O_NONBLOCK keeps a FIFO from holding us up before we can refuse it.
		fd, err := unix.Openat(dir, base, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o600)
		if errors.Is(err, unix.ELOOP) {
			return ErrUntrusted
		} else if err != nil {
			return err
		}
		// A file just created is ours, even where the file system maps owners.
		if flags&unix.O_EXCL == 0 && !isOurs(fd, unix.S_IFREG) {
			unix.Close(fd)
			return ErrUntrusted
		}
		_ = unix.SetNonblock(fd, false)
		file = os.NewFile(uintptr(fd), f.Path(name))
		return nil
	})
	return file, err
}

// isOurs reports whether an open file is our user's, is of a type, and has no other name.
func isOurs(fd int, fileType uint32) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == fileType && int(stat.Uid) == os.Geteuid() && stat.Nlink <= 1
}

// create is open for a file that may be new, in a folder that may be too.
func (f Folder) create(name string, flags int) (*os.File, error) {
	file, err := f.open(name, flags|unix.O_CREAT)
	if !Gone(err) {
		return file, err
	}
	if err := f.Make(); err != nil {
		return nil, err
	}
	return f.open(name, flags|unix.O_CREAT)
}

// Open opens a log for reading.
func (f Folder) Open(name string) (*os.File, error) {
	if !IsName(name) {
		return nil, notALog(name)
	}
	return f.open(name, unix.O_RDONLY)
}

// Stat describes a log's file.
func (f Folder) Stat(name string) (os.FileInfo, error) {
	file, err := f.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
}

// Restore writes a finished log from a backup.
func (f Folder) Restore(name string, content io.Reader, modified time.Time) error {
	if !IsName(name) {
		return notALog(name)
	}
	file, err := f.create(name, unix.O_WRONLY|unix.O_EXCL)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if err := os.Chtimes(file.Name(), modified, modified); err != nil {
		return err
	}
	return file.Sync()
}

func notALog(name string) error { return fmt.Errorf("%q is not the name of a log", name) }

// Remove deletes a log, if it is there. With shred, those who have it open lose it too.
func (f Folder) Remove(name string, shred bool) error {
	var file *os.File
	if shred {
		file, _ = f.open(name, unix.O_WRONLY)
	}
	// Unlink first: that is the sign by which a writer knows to stop.
	err := f.in(name, func(dir int, base string) error { return unix.Unlinkat(dir, base, 0) })
	if Gone(err) {
		err = nil
	}
	if file != nil {
		err = errors.Join(err, file.Truncate(0), file.Close())
	}
	return err
}

// Gone reports whether an error means that a file or its folder does not exist.
func Gone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) }

// Cause strips the operation and the path from a file error.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// unlinked reports whether an open file has lost its name.
func unlinked(file *os.File) bool {
	info, err := file.Stat() // unlike Fd, this is safe while another goroutine closes the file
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink == 0
}

// Names lists the folder's logs.
func (f Folder) Names() (names []string) {
	entries, _ := os.ReadDir(string(f))
	for _, entry := range entries {
		if IsName(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Sync makes the folder's entries durable.
func (f Folder) Sync() error {
	dir, err := os.OpenFile(string(f), os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// SyncRemovals makes it durable that logs and side records are gone, unless there is no way to sync
// the folder: its file system may have none, and a drop folder may not be opened.
func (f Folder) SyncRemovals() error {
	for _, folder := range []Folder{f, Folder(f.Path(sideDir))} {
		if err := folder.Sync(); err != nil && !Gone(err) && !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.EACCES) {
			return err
		}
	}
	return nil
}

// Make creates the folder, private to our user.
func (f Folder) Make() error { return os.MkdirAll(f.Path(sideDir), 0o700) }
