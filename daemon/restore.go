package daemon

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"spillway/daemon/home"
	"spillway/spill/logdir"
	"spillway/store"
)

// stagingDir, in the data directory, holds a restore until all of it has been checked.
const stagingDir = "restoring"

// Restore fills an empty data directory from a backup, or leaves it empty.
func Restore(dir home.Dir, backup io.Reader) (restored store.Counts, err error) {
	if err := checkEmpty(dir); err != nil {
		return restored, err
	}
	_, absent := os.Stat(string(dir))
	if err := dir.Make(); err != nil {
		return restored, err
	}
	lock, err := dir.Lock()
	if err != nil {
		return restored, fmt.Errorf("%s is in use (%w): run `spillway stop` first", dir, err)
	}
	staging := home.Dir(dir.Path(stagingDir))
	defer func() {
		err = errors.Join(err, os.RemoveAll(string(staging)), os.Remove(lock.Name()), lock.Close())
		if err != nil && absent != nil {
			_ = os.Remove(string(dir)) // only if it is empty
		}
	}()
	if err := errors.Join(os.RemoveAll(string(staging)), staging.Make()); err != nil {
		return restored, err
	}
	restored, err = store.Restore(string(staging), bufio.NewReaderSize(backup, 64<<10), func(r *store.Record, log io.Reader) error {
		return staging.Logs(r.Project).Restore(r.Name, log, r.Updated)
	})
	if err != nil {
		return restored, err
	}
	return restored, moveInto(string(dir), string(staging))
}

func checkEmpty(dir home.Dir) error {
	entries, err := os.ReadDir(string(dir))
	if logdir.Gone(err) {
		return nil
	}
	// The first two are what a restore that was killed leaves, the third is on any new ext4 disk,
	// and the last is made by any wrapped command, which this one may be.
	harmless := []string{stagingDir, home.LockFile, "lost+found", filepath.Base(dir.LogRoot())}
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !slices.Contains(harmless, e.Name()) }) {
		return fmt.Errorf("the data directory %s is not empty: run `spillway stop` and move it aside, or restore into another --data-dir", dir)
	}
	return err
}

// moveInto moves a folder's entries into another, and merges a folder that both have.
func moveInto(to, from string) error {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		if info, missing := os.Lstat(target); missing == nil && info.IsDir() {
			err = errors.Join(err, moveInto(target, source))
		} else {
			err = errors.Join(err, os.Rename(source, target))
		}
	}
	if err != nil {
		return err
	}
	return logdir.Folder(to).Sync()
}

// checkNotRestoring keeps a daemon from serving the half of a store that a killed restore left.
func checkNotRestoring(dir home.Dir) error {
	if _, err := os.Stat(dir.Path(stagingDir)); err == nil {
		return fmt.Errorf("a restore into %s did not finish: empty that folder and run `spillway restore` again", dir)
	}
	return nil
}
