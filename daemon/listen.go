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
)

// listen takes the socket, replacing one that a dead daemon left.
func (d *daemon) listen() (net.Listener, error) {
	path := d.Settings.Socket
	if err := d.makeDir(filepath.Dir(path)); err != nil {
		return nil, fmt.Errorf("cannot make the socket's folder: %w", err)
	}
	if info, err := os.Lstat(path); err == nil {
		switch {
		case info.Mode().Type() != os.ModeSocket:
			return nil, fmt.Errorf("%s exists and is not a socket: choose another --socket", path)
		case answers(path):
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
	return listener, errors.Join(d.share(path, 0o660), d.linkEphemeral())
}

// unlinkAtEnd removes the socket only if it is still ours: a socket unit may have taken the path meanwhile.
func (d *daemon) unlinkAtEnd(listener net.Listener, path string) {
	if unix, ok := listener.(*net.UnixListener); ok {
		unix.SetUnlinkOnClose(false)
	}
	ours, _ := os.Lstat(path)
	d.atEnd(func() error {
		listener.Close()
		if now, err := os.Lstat(path); err != nil || !os.SameFile(ours, now) || answers(path) {
			return nil
		}
		return os.Remove(path)
	})
}

// answers reports whether a socket may have a listener. Only a refusal proves that it has none.
func answers(socket string) bool {
	conn, err := new(net.Dialer).DialContext(context.Background(), "unix", socket)
	if err == nil {
		conn.Close()
	}
	return !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, os.ErrNotExist)
}

// makeDir creates a folder and its parents, private but for the group that we share with.
func (d *daemon) makeDir(dir string) error {
	_, standardBase := d.Home.DefaultSocket(d.group != nil)
	if parent := filepath.Dir(dir); parent != dir {
		if err := d.makeDir(parent); err != nil {
			return err
		}
	}
	if _, err := os.Stat(dir); err == nil && dir != standardBase {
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
