package daemon

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"spillway/daemon/home"
)

// becomeEphemeral moves the data directory to a temp folder. The daemon keeps
// the usual socket, with a link beside it by which clients find that folder,
// unless the socket was left to us and another daemon has it.
func (d *daemon) becomeEphemeral(mayMove bool) error {
	// With no runtime folder, the socket and the link are in the temp directory too.
	if _, base := d.Home.DefaultSocket(d.group != nil); mayMove && base != "" {
		if err := d.keepFromAging(base); err != nil {
			return err
		}
	}
	root, err := os.MkdirTemp("", home.EphemeralPrefix)
	if err != nil {
		return err
	}
	d.Home = home.Dir(filepath.Join(root, "data"))
	d.atEnd(func() error { return removeEphemeral(d.Home) })
	if err := d.keepFromAging(root); err != nil {
		return err
	}
	if mayMove && listening(d.Settings.Socket) {
		d.Settings.Socket = filepath.Join(root, "spillway.sock")
	}
	return d.Home.Make()
}

// keepFromAging holds a BSD lock on a folder until the end. systemd-tmpfiles removes
// old files from a temp directory, and skips a folder that is locked, with all that is in it.
func (d *daemon) keepFromAging(folder string) error {
	file, err := os.Open(folder)
	if err != nil {
		return err
	}
	d.atEnd(file.Close)
	if err := unix.Flock(int(file.Fd()), unix.LOCK_SH); err != nil {
		d.Logger.Warn("cannot lock a temp folder, so systemd-tmpfiles may remove its old files", "folder", folder, "error", err)
	}
	return nil
}

// linkEphemeral runs once the socket is ours. It also clears up after an ephemeral daemon that was killed.
func (d *daemon) linkEphemeral() error {
	link := home.EphemeralLink(d.Settings.Socket)
	if old, err := os.Readlink(link); err == nil {
		if home.Dir(old).Ephemeral() {
			err = removeEphemeral(home.Dir(old))
		}
		if err := errors.Join(err, os.Remove(link)); err != nil {
			return err
		}
	}
	if !d.Ephemeral {
		return nil
	}
	d.atEnd(func() error { return os.Remove(link) })
	return os.Symlink(string(d.Home), link)
}

func removeEphemeral(dir home.Dir) (err error) {
	for _, root := range append(dir.TempRoots(), filepath.Dir(string(dir))) {
		err = errors.Join(err, os.RemoveAll(root))
	}
	return err
}
