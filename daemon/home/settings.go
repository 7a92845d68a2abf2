package home

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"spillway/daemon/api"
)

const (
	socketName = "spillway.sock"
	// maxSocketPath is the kernel's sun_path, less its NUL.
	maxSocketPath = 107
)

// Settings say how a daemon is reached. Their zero values are the defaults, and their paths are absolute.
type Settings struct {
	Socket  string  `json:"socket,omitempty"`
	Mounts  []Mount `json:"mounts,omitempty"`
	NoMount bool    `json:"no_mount,omitempty"`
	MinFree int64   `json:"min_free,omitempty"`
	Group   string  `json:"group,omitempty"`
}

// Mount shows a project in a folder.
type Mount struct {
	Project string `json:"project"`
	Dir     string `json:"dir"`
}

// Over returns s, with base's settings wherever s has none.
func (s Settings) Over(base Settings) Settings {
	s.Socket, s.MinFree, s.Group = cmp.Or(s.Socket, base.Socket), cmp.Or(s.MinFree, base.MinFree), cmp.Or(s.Group, base.Group)
	if len(s.Mounts) == 0 && !s.NoMount {
		s.Mounts, s.NoMount = base.Mounts, base.NoMount
	}
	return s
}

// WantedMounts returns the chosen mounts, or else the default one beside the socket.
func (s Settings) WantedMounts() []Mount {
	if len(s.Mounts) > 0 {
		return s.Mounts
	}
	return s.MountBeside(s.Socket)
}

// MountBeside returns the default mount that goes with a socket, or none if the settings choose their mounts.
func (s Settings) MountBeside(socket string) []Mount {
	if len(s.Mounts) > 0 || s.NoMount || socket == "" {
		return nil
	}
	return []Mount{{Project: api.DefaultProject, Dir: defaultMount(socket)}}
}

func defaultMount(socket string) string { return filepath.Join(filepath.Dir(socket), "fs") }

// DefaultSocket is where a daemon listens if nobody says, and base is the folder
// above it that must be claimed first, if any. A shared one avoids the runtime
// folder, which no other user can enter.
func (d Dir) DefaultSocket(shared bool) (socket, base string) {
	runtime := os.Getenv("XDG_RUNTIME_DIR")
	socket = filepath.Join(runtime, "spillway", socketName)
	if d != Default() {
		socket = filepath.Join(runtime, "spillway", d.tag(), socketName)
	}
	if !shared && filepath.IsAbs(runtime) && len(socket) <= maxSocketPath && unix.Access(runtime, unix.W_OK) == nil {
		return socket, ""
	}
	socket = d.TempSockets(shared)[0]
	return socket, tempBase(socket)
}

// TempSockets returns the places for a socket in a temp directory, best first. There is always one.
func (d Dir) TempSockets(shared bool) (sockets []string) {
	for _, temp := range []string{os.TempDir(), "/tmp"} {
		base := privateTemp(temp)
		if shared {
			base += "-shared"
		}
		if socket := filepath.Join(base, d.tag(), socketName); filepath.IsAbs(temp) && len(socket) <= maxSocketPath {
			sockets = append(sockets, socket)
		}
	}
	return slices.Compact(sockets)
}

// tempBase is our user's folder above one of TempSockets.
func tempBase(socket string) string { return filepath.Dir(filepath.Dir(socket)) }

// ClaimSocketDir checks that nobody else has put a folder where a socket in a temp directory goes.
func (d Dir) ClaimSocketDir(socket string) error {
	if slices.Contains(d.TempSockets(false), socket) || slices.Contains(d.TempSockets(true), socket) {
		return claim(tempBase(socket))
	}
	return nil
}

// Check refuses a socket or a mount point that cannot work. It leaves mount points that are in use to the daemon.
func (s Settings) Check(d Dir) error {
	if len(s.Socket) > maxSocketPath {
		return fmt.Errorf("the socket path is too long: %d bytes, and the kernel allows %d; choose a shorter --socket", len(s.Socket), maxSocketPath)
	}
	if s.NoMount && len(s.Mounts) > 0 {
		return errors.New("--mount and --no-mount contradict each other")
	}
	for i, m := range s.Mounts {
		if err := m.Check(d, s.Socket); err != nil {
			return err
		}
		for _, other := range s.Mounts[:i] {
			if overlap(m.Dir, other.Dir) {
				return fmt.Errorf("the mount points %s and %s overlap", other.Dir, m.Dir)
			}
		}
	}
	return nil
}

// Check refuses a mount point that would hide something.
func (m Mount) Check(d Dir, socket string) error {
	if overlap(m.Dir, string(d)) {
		return fmt.Errorf("the mount point %s overlaps the data directory %s: choose another --mount", m.Dir, d)
	}
	if socket != "" && overlap(m.Dir, socket) {
		return fmt.Errorf("the mount point %s would hide the socket: choose another --mount", m.Dir)
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(m.Dir, &disk); err != nil || disk.Type == unix.FUSE_SUPER_MAGIC && disk.Blocks == 0 {
		return nil
	}
	dir, err := os.OpenFile(m.Dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return fmt.Errorf("the mount point cannot be used: %w", err)
	}
	defer dir.Close()
	if _, err := dir.Readdirnames(1); !errors.Is(err, io.EOF) {
		return fmt.Errorf("the mount point %s is not empty: empty it, or choose another --mount", m.Dir)
	}
	return nil
}

func overlap(a, b string) bool {
	a, b = Resolve(a), Resolve(b)
	return Within(a, b) || Within(b, a)
}

// Within reports whether a clean path is dir or lies below it.
func Within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// Resolve follows the links in as much of an absolute path as exists and answers.
func Resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Resolve(parent), filepath.Base(path))
	}
	return path
}
