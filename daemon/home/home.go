// Package home knows where a daemon's things are: its data directory, which
// identifies it, and the socket and mounts that it records there.
package home

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"spillway/spill/logdir"
)

// Dir is the absolute path of a data directory.
type Dir string

// homeless stands in for an unknown home directory. Nothing can be made in it, so commands still run.
const homeless Dir = "/dev/null/spillway"

// Default is ~/.local/state/spillway. It ignores XDG_STATE_HOME, which a harness may strip.
func Default() Dir {
	home := os.Getenv("HOME")
	if home == "" {
		if account, err := user.Current(); err == nil {
			home = account.HomeDir
		}
	}
	if !filepath.IsAbs(home) {
		return homeless
	}
	return Dir(filepath.Join(home, ".local", "state", "spillway"))
}

// Path returns the path of a file in the directory.
func (d Dir) Path(name ...string) string { return filepath.Join(string(d), filepath.Join(name...)) }

// TokenFile holds the owner's token.
func (d Dir) TokenFile() string { return d.Path("owner.token") }

// DaemonLog takes the log of a daemon that was started on demand.
func (d Dir) DaemonLog() string { return d.Path("daemon.log") }

// LogRoot holds a folder of logs for each project, and nothing else, so a sandbox can be given it alone.
func (d Dir) LogRoot() string { return d.Path("logs") }

// Logs is a project's folder.
func (d Dir) Logs(project string) logdir.Folder { return logdir.Folder(d.Path("logs", project)) }

// Make creates the directory, private to its owner.
func (d Dir) Make() error {
	if d == homeless {
		return errors.New("there is no home directory to keep data in: set HOME or --data-dir")
	}
	if err := d.CheckDedicated(); err != nil {
		return err
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return fmt.Errorf("cannot make the data directory: %w", err)
	}
	info, err := os.Stat(string(d))
	switch {
	case err != nil:
		return err
	case !ours(info) || info.Mode()&os.ModeSticky != 0:
		return fmt.Errorf("the data directory %s is another user's, or shared: choose another --data-dir", d)
	case info.Mode().Perm() != 0o700:
		return os.Chmod(string(d), 0o700)
	}
	return nil
}

// Fresh reports whether there is no store here yet. The format file is the first thing that one writes.
func (d Dir) Fresh() bool {
	_, err := os.Lstat(d.Path("format"))
	return errors.Is(err, os.ErrNotExist)
}

// CheckDedicated refuses a folder that is in use for something else, whose files the store could overwrite.
func (d Dir) CheckDedicated() error {
	entries, _ := os.ReadDir(string(d))
	// Asked after the listing, in case a daemon has just begun to fill it.
	if !d.Fresh() {
		return nil
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == name })
	}
	if has("badger") && has("keys") {
		// 2 suits a store in format 1 too, since the migration goes by the records.
		return fmt.Errorf("%s holds a store but no format file: if the store is Spillway's, run `echo 2 > %s` and try again; otherwise choose an empty --data-dir",
			d, d.Path("format"))
	}
	beforeStore := []string{LockFile, StartLockFile, filepath.Base(d.DaemonLog()), filepath.Base(d.TokenFile())}
	for _, entry := range entries {
		name := entry.Name()
		if name == "badger" || entry.Type().IsRegular() && !slices.Contains(beforeStore, name) && !strings.HasPrefix(name, ".format") {
			return fmt.Errorf("%s holds other files, such as %s, and no format file of Spillway's: choose an empty --data-dir", d, name)
		}
	}
	return nil
}

func ours(info os.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// Foreign reports whether we are root, and the directory is another user's or would lie in a folder of
// theirs, as under `sudo -E`. That user's daemon could neither read nor remove what we wrote there.
func (d Dir) Foreign() bool {
	if os.Geteuid() != 0 {
		return false
	}
	info, err := os.Stat(string(d))
	if parent := Dir(filepath.Dir(string(d))); err != nil {
		return parent != d && parent.Foreign()
	}
	return !ours(info)
}

// tag keeps apart what two data directories keep outside themselves.
func (d Dir) tag() string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(d))) }

// privateTemp is our user's folder in a temp directory.
func privateTemp(temp string) string {
	return filepath.Join(temp, fmt.Sprintf("spillway-%d", os.Geteuid()))
}

// claim makes a folder in a directory that anyone can write to, and refuses one that someone else put there.
func claim(dir string) error {
	_ = os.Mkdir(dir, 0o700) // the check tells
	return checkPrivate(dir)
}

func checkPrivate(dir string) error {
	info, err := os.Lstat(dir)
	if err == nil && (!info.IsDir() || !ours(info) || info.Mode().Perm()&0o027 != 0) {
		return fmt.Errorf("%s is not a private folder of this user: remove it, or set TMPDIR", dir)
	}
	return err
}

// TempRoot makes the folder that stands in for LogRoot where that cannot be written.
func (d Dir) TempRoot() (root string, ok bool) {
	for _, root := range d.possibleTempRoots() {
		if claim(filepath.Dir(root)) == nil {
			return root, true
		}
	}
	return "", false
}

// TempRoots returns the stand-ins that writers may have made, if they are private.
func (d Dir) TempRoots() []string {
	return slices.DeleteFunc(d.possibleTempRoots(), func(root string) bool { return checkPrivate(filepath.Dir(root)) != nil })
}

func (d Dir) possibleTempRoots() (roots []string) {
	for _, temp := range slices.Compact([]string{filepath.Clean(os.TempDir()), "/tmp"}) {
		if filepath.IsAbs(temp) {
			roots = append(roots, filepath.Join(privateTemp(temp), d.tag()+"-logs"))
		}
	}
	return roots
}

// ReadToken reads a token from a file, however its editor ended the line.
func ReadToken(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("cannot read the token: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s does not hold a token: it must be one line of ASCII with the token alone", path)
	}
	return token, nil
}
