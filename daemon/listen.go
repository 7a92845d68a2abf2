package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"spillway/daemon/client"
	"spillway/daemon/home"
)

// listen takes the socket, from systemd or by itself, and opens it to the group.
func (d *daemon) listen(activated *net.UnixListener) (listener net.Listener, err error) {
	path := d.Settings.Socket
	if listener = activated; activated == nil {
		if listener, err = d.bind(path); err != nil {
			return nil, err
		}
	} else if d.group == nil {
		// A unit's socket outlives a daemon that shared it. One that is not ours is as its unit wants it.
		_ = os.Chmod(path, 0o600)
	}
	if err := errors.Join(d.share(path, 0o660), d.linkEphemeral()); err != nil {
		return nil, err
	}
	d.warnIfShutOut()
	return listener, nil
}

// bind replaces a socket that a dead daemon left.
func (d *daemon) bind(path string) (net.Listener, error) {
	if err := d.makeDir(filepath.Dir(path)); err != nil {
		return nil, fmt.Errorf("cannot make the socket's folder: %w", err)
	}
	if info, err := os.Lstat(path); err == nil {
		switch {
		case info.Mode().Type() != os.ModeSocket:
			return nil, fmt.Errorf("%s exists and is not a socket: choose another --socket", path)
		case listening(path):
			return nil, fmt.Errorf("another program listens on %s: stop it, or choose another --socket", path)
		}
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	// Linux gives the file the mode of the descriptor, so it is never open to others.
	config := net.ListenConfig{Control: func(_, _ string, conn syscall.RawConn) (err error) {
		return errors.Join(conn.Control(func(fd uintptr) { err = syscall.Fchmod(int(fd), 0o600) }), err)
	}}
	listener, err := config.Listen(context.Background(), "unix", path)
	if err != nil {
		return nil, err
	}
	d.unlinkAtEnd(listener, path)
	return listener, nil
}

// unlinkAtEnd removes the socket only if it is still ours: a socket unit may have taken the path meanwhile.
func (d *daemon) unlinkAtEnd(listener net.Listener, path string) {
	if socket, ok := listener.(*net.UnixListener); ok {
		socket.SetUnlinkOnClose(false)
	}
	ours, _ := os.Lstat(path)
	d.atEnd(func() error {
		listener.Close()
		if now, _ := os.Lstat(path); !os.SameFile(ours, now) || listening(path) {
			return nil
		}
		return os.Remove(path)
	})
}

// listening reports whether a socket may have a listener. Only a refusal proves that it has none.
func listening(socket string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	return !errors.Is(client.Ping(ctx, socket), client.ErrNoDaemon)
}

// makeDir creates a folder and its parents, private but for the group that we share with.
func (d *daemon) makeDir(dir string) error {
	// The next login mounts a new runtime folder, which would hide whatever we had mounted in one of our own making.
	if runtime := os.Getenv("XDG_RUNTIME_DIR"); runtime != "" && dir == filepath.Clean(runtime) {
		_, err := os.Stat(dir)
		return err
	}
	_, standardBase := d.Home.DefaultSocket(d.group != nil)
	if parent := filepath.Dir(dir); parent != dir {
		if err := d.makeDir(parent); err != nil {
			return err
		}
	}
	// The default folders are ours alone, and may have been shared with another group before.
	if _, err := os.Stat(dir); err == nil && (standardBase == "" || !home.Within(dir, standardBase)) {
		return nil
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return d.share(dir, 0o750)
}

func (d *daemon) share(path string, mode os.FileMode) error {
	if d.group == nil {
		return nil
	}
	if err := os.Chown(path, -1, *d.group); err != nil {
		return fmt.Errorf("cannot share with group %s, of which this user must be a member: %w", d.Settings.Group, err)
	}
	return os.Chmod(path, mode)
}

// warnIfShutOut names a folder that keeps the group from the socket or a mount.
// That is no error, since a container may be given a folder below it.
func (d *daemon) warnIfShutOut() {
	if d.group == nil {
		return
	}
	paths := []string{d.Settings.Socket}
	for _, m := range d.Settings.Mounts {
		paths = append(paths, m.Dir)
	}
	for _, path := range paths {
		for dir := home.Resolve(filepath.Dir(path)); dir != "/"; dir = filepath.Dir(dir) {
			var stat syscall.Stat_t
			if syscall.Stat(dir, &stat) == nil && stat.Mode&0o001 == 0 && (int(stat.Gid) != *d.group || stat.Mode&0o010 == 0) {
				d.Logger.Warn("the group cannot enter a folder on the way", "group", d.Settings.Group, "folder", dir, "to", path)
			}
		}
	}
}

// lookupGroup takes a name or, as containers have, a bare number. It returns nil for none.
func lookupGroup(name string) (*int, error) {
	if name == "" {
		return nil, nil
	}
	id := name
	if group, err := user.LookupGroup(name); err == nil {
		id = group.Gid
	}
	gid, err := strconv.Atoi(id)
	if err != nil || gid < 0 {
		return nil, fmt.Errorf("there is no group %q: create it, or give --group its number", name)
	}
	return &gid, nil
}
