package home

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// LockFile is what Lock locks. Those who would start a daemon take turns on StartLockFile.
const (
	LockFile      = "daemon.lock"
	StartLockFile = "start.lock"
)

const daemonFile = "daemon.json"

// DaemonInfo is what a daemon leaves in its data directory. It stays after a crash
// or a reboot, which is how the next command knows to bring the daemon back.
type DaemonInfo struct {
	Settings
	Host     string `json:"host,omitempty"`
	PID      int    `json:"pid"`
	OnDemand bool   `json:"on_demand,omitempty"`
	// Database is the address of its fleet's, without any credential. It is empty for a daemon in no fleet.
	Database  string `json:"database,omitempty"`
	HasBucket bool   `json:"has_bucket,omitempty"`
	// A daemon that loses its socket opens a stand-in, and Moved is set until the usual one is back.
	// Socket is always the one to connect to, and OtherSocket is then the other of the two.
	Moved       bool   `json:"moved,omitempty"`
	OtherSocket string `json:"other_socket,omitempty"`
	// SocketError says why the daemon has no socket at all.
	SocketError string `json:"socket_error,omitempty"`
}

// UsualSettings are those with which the daemon started.
func (r DaemonInfo) UsualSettings() Settings {
	if r.Moved {
		r.Socket = r.OtherSocket
	}
	return r.Settings
}

// AllMounts returns every mount that the daemon may have made.
func (r DaemonInfo) AllMounts() []Mount {
	return slices.Concat(r.WantedMounts(), r.MountBeside(r.OtherSocket))
}

// LastDaemon returns what the last daemon left, if anything.
func (d Dir) LastDaemon() (r DaemonInfo, ok bool) {
	text, err := os.ReadFile(d.Path(daemonFile))
	if err != nil || json.Unmarshal(text, &r) != nil {
		return DaemonInfo{}, false
	}
	return r, true
}

// SaveDaemon replaces what the last daemon left.
func (d Dir) SaveDaemon(r DaemonInfo) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return renameio.WriteFile(d.Path(daemonFile), text, 0o600, renameio.WithTempDir(string(d)))
}

// ForgetDaemon leaves the daemon stopped until a command needs it.
func (d Dir) ForgetDaemon() error {
	if err := os.Remove(d.Path(daemonFile)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// ErrLocked means that a daemon or a restore holds the data directory.
var ErrLocked = errors.New("locked")

// Lock takes the data directory until the file is closed. It is a POSIX lock,
// because the kernel names the holder of one, and so this process must not open
// the lock's file again: closing any descriptor of it would let go.
func (d Dir) Lock() (*os.File, error) { return d.lock(toTheEnd) }

// LockForRestore is Lock for a restore, which CheckNoRestore then reports.
func (d Dir) LockForRestore() (*os.File, error) { return d.lock(oneByte) }

// From the second byte on, a daemon locks all of the file and a restore one byte. Either keeps the other
// out, and the kernel reports a lock's length, so others can tell which one it is.
const (
	toTheEnd = 0
	oneByte  = 1
)

func (d Dir) lock(length int64) (*os.File, error) {
	file, err := os.OpenFile(d.Path(LockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: 1, Len: length}); err != nil {
		file.Close()
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			return nil, ErrLocked
		}
		return nil, err
	}
	return file, nil
}

// MarkListening takes or releases the first byte of the file from Lock, which Lock leaves free. Clients tell by it
// whether the daemon is starting or stopping. Unlike a note in a file, a lock cannot outlive a crash.
func MarkListening(lock *os.File, listening bool) error {
	first := unix.Flock_t{Type: unix.F_UNLCK, Len: 1}
	if listening {
		first.Type = unix.F_WRLCK
	}
	return unix.FcntlFlock(lock.Fd(), unix.F_SETLK, &first)
}

// Listening reports whether a daemon holds the directory, and is neither starting nor stopping.
func (d Dir) Listening() bool {
	_, held := d.heldLock(1)
	return held
}

// Holder reports whether a daemon or a restore holds the directory. Its pid is not positive if it is in another namespace, or on another host.
func (d Dir) Holder() (pid int, held bool) {
	lock, held := d.heldLock(0)
	return int(lock.Pid), held
}

// CheckNoRestore fails while a restore holds the directory.
func (d Dir) CheckNoRestore() error {
	if lock, held := d.heldLock(0); held && lock.Len == oneByte {
		return fmt.Errorf("a restore into %s is in progress (pid %d): try again when it has ended", d, lock.Pid)
	}
	return nil
}

// heldLock asks about the first bytes of the lock's file, or with 0 about all of it.
func (d Dir) heldLock(bytes int64) (_ unix.Flock_t, held bool) {
	file, err := os.Open(d.Path(LockFile))
	if err != nil {
		return unix.Flock_t{}, false
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK, Len: bytes}
	if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) != nil || lock.Type == unix.F_UNLCK {
		return unix.Flock_t{}, false
	}
	return lock, true
}

// Socket is where the daemon is to be found: where it said, or else the default.
func (d Dir) Socket() string {
	if r, ok := d.LastDaemon(); ok {
		return r.Socket
	}
	socket, _ := d.DefaultSocket(false)
	return socket
}
