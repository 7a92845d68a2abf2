package logdir

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"spillway/spill/history"
)

// A job has two files in jobDir while any of its processes lives. They are named by the run's id and hold
// no data, so an erasure leaves them, and the job can still be found and stopped. A pid would not do
// in their place: it could name any process, in any namespace.
const (
	jobDir       = ".jobs"
	stopSuffix   = ".stop"
	socketSuffix = ".sock"
)

// JobFiles is a supervisor's hold on its job's files.
type JobFiles struct {
	// Stop is a named pipe, which works where sockets are forbidden. A byte on it asks the job to stop.
	Stop *os.File
	// Control is nil if no socket could be made.
	Control net.Listener

	folder Folder
	id     string
}

// CreateJobFiles makes a run a live job.
func (f Folder) CreateJobFiles(id string) (*JobFiles, error) {
	if err := os.MkdirAll(f.Path(jobDir), 0o700); err != nil {
		return nil, err
	}
	j := &JobFiles{folder: f, id: id}
	err := f.in(filepath.Join(jobDir, id), func(dir int, _ string) error {
		// The pipe gets its name only once we read it, since one with no reader is taken for a dead job's.
		if err := unix.Mkfifoat(dir, id, 0o600); err != nil {
			return err
		}
		// With a writer of our own, a read waits for a byte and never meets the pipe's end.
		fd, err := unix.Openat(dir, id, unix.O_RDWR|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return errors.Join(err, unix.Unlinkat(dir, id, 0))
		}
		j.Stop = os.NewFile(uintptr(fd), "stop")
		if err := unix.Renameat(dir, id, dir, id+stopSuffix); err != nil {
			return errors.Join(err, unix.Unlinkat(dir, id, 0), j.Stop.Close())
		}
		if listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: shortPath(dir) + "/" + id + socketSuffix}); err == nil {
			listener.SetUnlinkOnClose(false) // its path means nothing once dir is closed
			j.Control = listener
		}
		return nil
	})
	return j, err
}

// shortPath names an open file within the 108 bytes that a socket's address allows.
func shortPath(fd int) string { return fmt.Sprintf("/proc/self/fd/%d", fd) }

// Close removes the files.
func (j *JobFiles) Close() {
	if j.Control != nil {
		j.Control.Close()
	}
	j.folder.removeJobFiles(j.id)
	j.Stop.Close()
}

// removeJobFiles leaves what it cannot remove to the next LiveJobs.
func (f Folder) removeJobFiles(id string) {
	for _, suffix := range []string{socketSuffix, stopSuffix} {
		_ = f.Remove(filepath.Join(jobDir, id+suffix), false)
	}
}

// withJobFile calls fn with a path to one of a job's files, if that is our user's and of the right type.
func (f Folder) withJobFile(id, suffix string, fileType uint32, fn func(path string) error) error {
	if !history.IsID(id) {
		return os.ErrNotExist
	}
	return f.in(filepath.Join(jobDir, id+suffix), func(dir int, base string) error {
		fd, err := unix.Openat(dir, base, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		if !isOurs(fd, fileType) {
			return ErrUntrusted
		}
		return fn(shortPath(fd))
	})
}

// writeToStop fails with ENXIO if the job's supervisor has died.
func (f Folder) writeToStop(id, text string) error {
	return f.withJobFile(id, stopSuffix, unix.S_IFIFO, func(path string) error {
		fd, err := unix.Open(path, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		_, err = unix.Write(fd, []byte(text))
		return err
	})
}

// JobLives reports whether a supervisor still watches any of a job's processes.
func (f Folder) JobLives(id string) bool { return f.writeToStop(id, "") == nil }

// StopJob asks a job's supervisor to stop it, and reports whether there was one to ask.
func (f Folder) StopJob(id string) bool {
	return f.writeToStop(id, "\n") == nil || Key{Folder: f, ID: id}.stopFormat1()
}

// DialJob connects to a job's control socket.
func (f Folder) DialJob(id string) (conn net.Conn, err error) {
	err = f.withJobFile(id, socketSuffix, unix.S_IFSOCK, func(path string) (err error) {
		conn, err = net.Dial("unix", path)
		return err
	})
	return conn, err
}

// LiveJobs returns the ids of the folder's live jobs, and removes the files that killed supervisors have left.
func (f Folder) LiveJobs() (ids []string) {
	entries, _ := os.ReadDir(f.Path(jobDir))
	for _, entry := range entries {
		id, isStop := strings.CutSuffix(entry.Name(), stopSuffix)
		if !isStop {
			continue
		}
		if err := f.writeToStop(id, ""); err == nil {
			ids = append(ids, id)
		} else if errors.Is(err, unix.ENXIO) {
			f.removeJobFiles(id)
		}
	}
	return ids
}
