package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"spillway/daemon/home"
	"spillway/spill/logdir"
	"spillway/store"
)

// A restore builds its store in stagingDir, inside the data directory, which may be a disk of its own. One rename
// to stagedDir then decides: after a crash before it the old store stands, and after it the new one is installed.
// Both are removed without asking, so their names are ones that nobody would pick for a folder of their own.
const (
	stagingDir = ".spillway-restoring"
	stagedDir  = ".spillway-restored"
)

// commitStaged makes the staged store durable, and then the one that counts.
func commitStaged(dir home.Dir) error {
	err := filepath.WalkDir(dir.Path(stagingDir), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
	if err != nil {
		return err
	}
	if err := os.Rename(dir.Path(stagingDir), dir.Path(stagedDir)); err != nil {
		return err
	}
	// The data directory may be new, and the folders above it too. One that we may not read is not of our making.
	for folder := filepath.Dir(string(dir)); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		_ = logdir.Folder(folder).Sync()
	}
	return logdir.Folder(dir).Sync()
}

// installStaged moves a committed store into place, if there is one. It can be cut short and run again.
func installStaged(dir home.Dir) error {
	staged := home.Dir(dir.Path(stagedDir))
	if _, err := os.Lstat(string(staged)); logdir.Gone(err) {
		return nil
	}
	if err := store.Move(string(staged), string(dir)); err != nil {
		return err
	}
	if err := moveLogs(staged, dir); err != nil {
		return err
	}
	if err := os.RemoveAll(string(staged)); err != nil {
		return err
	}
	return logdir.Folder(dir).Sync()
}

// moveLogs moves each project's logs from one data directory into another, in place of any with the same names.
func moveLogs(from, to home.Dir) error {
	projects, err := os.ReadDir(from.LogRoot())
	if logdir.Gone(err) {
		return nil
	} else if err != nil {
		return err
	}
	for _, project := range projects {
		source, target := from.Logs(project.Name()), to.Logs(project.Name())
		// A sandbox may write among the logs, so a link in a folder's place is not followed.
		if info, err := os.Lstat(string(target)); err == nil && !info.IsDir() {
			_ = os.Remove(string(target)) // if this fails, so does Make below
		}
		if err := target.Make(); err != nil {
			return err
		}
		for _, name := range source.Names() {
			if err := moveLog(source, target, name); err != nil {
				return err
			}
		}
		if err := target.Sync(); err != nil {
			return err
		}
	}
	return logdir.Folder(to.LogRoot()).Sync()
}

// moveLog copies the file if the logs are on a disk of their own.
func moveLog(from, to logdir.Folder, name string) error {
	if err := os.RemoveAll(to.Path(name)); err != nil {
		return err
	}
	if err := os.Rename(from.Path(name), to.Path(name)); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	file, err := from.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return to.Restore(name, file, info.ModTime())
}

// discardStaged removes a store that was never committed. It may hold what has been erased, so its keys are destroyed.
func discardStaged(dir home.Dir) error {
	if err := store.DestroyKeys(dir.Path(stagingDir)); err != nil {
		return err
	}
	return os.RemoveAll(dir.Path(stagingDir))
}

// recoverFromRestore finishes or undoes a restore that was cut short, before a daemon opens the store.
func recoverFromRestore(dir home.Dir) error {
	if err := installStaged(dir); err != nil {
		return fmt.Errorf("cannot finish a restore into %s: %w", dir, err)
	}
	// With no old store to go back to, an empty one would pass for the backup.
	if _, err := os.Lstat(dir.Path(stagingDir)); err == nil && dir.Fresh() {
		return fmt.Errorf("a restore into %s did not finish: run `spillway restore` again, or remove %s to start empty", dir, dir.Path(stagingDir))
	}
	return discardStaged(dir)
}
