// Package logdir is the log files on disk, shared by their writers and the daemon.
//
// A writer first leaves a side record that describes its log and holds a lock on
// it while it lives. The daemon adopts both where they lie. A sandbox may be
// given these folders to write in, so nothing in them is trusted: no link is
// followed, and only regular files of our own user count.
package logdir

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// The streams that a log can hold. Later is what background processes wrote after their command's reply.
const (
	Stdout = "stdout"
	Stderr = "stderr"
	Later  = "later"
)

// Extension is not ".log", which one harness's grep skips.
const Extension = ".txt"

const (
	runLength = 8
	sideDir   = ".pending"
)

// NewRun returns the random part of a name, which the logs of one command share.
func NewRun() string { return strings.ToLower(rand.Text()[:runLength]) }

// Name returns a log's file name.
func Name(stream, run string) string { return stream + "_" + run + Extension }

// ID is a log's name without its extension.
func ID(name string) string { return strings.TrimSuffix(name, Extension) }

// ParseName is the inverse of Name.
func ParseName(name string) (stream, run string, ok bool) {
	stream, run, _ = strings.Cut(ID(name), "_")
	ok = name == Name(stream, run) && slices.Contains([]string{Stdout, Stderr, Later}, stream) &&
		len(run) == runLength && strings.Trim(run, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
	return stream, run, ok
}

// IsName reports whether a file's name is that of a log.
func IsName(name string) bool {
	_, _, ok := ParseName(name)
	return ok
}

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
		var stat unix.Stat_t
		if flags&unix.O_EXCL == 0 && (unix.Fstat(fd, &stat) != nil ||
			stat.Mode&unix.S_IFMT != unix.S_IFREG || int(stat.Uid) != os.Geteuid() || stat.Nlink > 1) {
			unix.Close(fd)
			return ErrUntrusted
		}
		_ = unix.SetNonblock(fd, false)
		file = os.NewFile(uintptr(fd), f.Path(name))
		return nil
	})
	return file, err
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
	if err := f.Make(); err != nil {
		return err
	}
	file, err := f.open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Sync(), file.Close(), os.Chtimes(file.Name(), modified, modified))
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

// Names lists the folder's logs.
func (f Folder) Names() []string { return f.names("", "") }

func (f Folder) names(sub, suffix string) (names []string) {
	entries, _ := os.ReadDir(f.Path(sub))
	for _, entry := range entries {
		if name, found := strings.CutSuffix(entry.Name(), suffix); found && IsName(name) {
			names = append(names, name)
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

// Make creates the folder, private to our user.
func (f Folder) Make() error { return os.MkdirAll(f.Path(sideDir), 0o700) }
