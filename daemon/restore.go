package daemon

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"spillway/daemon/home"
	"spillway/daemon/runs"
	"spillway/spill/logdir"
	"spillway/store"
)

// RestoreOptions say what to do about a store that is already there.
type RestoreOptions struct {
	Replace bool
	// DespiteDamage replaces even a store that may have lost track of an erasure or a revocation.
	DespiteDamage bool
}

// These name the parts of a Restoration for the CLI, which does not import the store.
type (
	// Carried is what the new store took over from the old.
	Carried = store.Carried
	// Counts numbers artifacts, logs and runs.
	Counts = store.Counts
)

// Restoration says what a restore did.
type Restoration struct {
	store.Restored
	// Carried is nil if there was no old store, or it would not open.
	Carried *store.Carried
	// Damage is what was wrong with the old store.
	Damage []string
	// StuckFiles are the files of erased or deleted logs that would not go.
	StuckFiles []string
}

// Complete reports whether every erasure and revocation since the backup is known to hold.
func (r Restoration) Complete() bool {
	return r.Carried != nil && r.Carried.SawAll() && len(r.Damage) == 0
}

// Restore fills a data directory from a backup. Until the new store is whole, it leaves the old one in place.
func Restore(dir home.Dir, backup io.Reader, options RestoreOptions) (r Restoration, err error) {
	if !options.Replace {
		if err := checkEmpty(dir); err != nil {
			return r, err
		}
	}
	err = whileLocked(dir, func() error {
		r, err = replaceStore(dir, backup, options)
		return err
	})
	return r, err
}

// whileLocked holds the data directory during work, and then removes what that has left staged.
func whileLocked(dir home.Dir, work func() error) (err error) {
	_, err = os.Stat(string(dir))
	existed := err == nil
	if err := dir.Make(); err != nil {
		return err
	}
	if err := dir.CheckNoRestore(); err != nil {
		return err
	}
	lock, err := dir.LockForRestore()
	if errors.Is(err, home.ErrLocked) {
		return fmt.Errorf("a daemon is using %s: run `spillway stop` first", dir)
	} else if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, discardStaged(dir)); !existed && dir.Fresh() {
			_ = os.Remove(lock.Name())
			_ = os.Remove(string(dir)) // only if it is empty
		}
		lock.Close()
	}()
	if err := installStaged(dir); err != nil { // what a restore that was killed had made whole
		return err
	}
	return work()
}

func replaceStore(dir home.Dir, backup io.Reader, options RestoreOptions) (r Restoration, err error) {
	if r, err = stage(dir, backup, options); err != nil {
		return r, err
	}
	if err := commitStaged(dir); err != nil {
		return r, err
	}
	if err := installStaged(dir); err != nil {
		return r, err
	}
	if r.Carried != nil && r.Carried.FilesToRemove {
		if r.StuckFiles, err = finishRemovals(dir); err != nil {
			return r, fmt.Errorf("the backup is restored, but the files of erased logs stay until the daemon starts: %w", err)
		}
	}
	return r, nil
}

// finishRemovals opens the new store, which carries out its pending deletes. It returns the files that would not go.
func finishRemovals(dir home.Dir) (stuck []string, err error) {
	index, opened, err := openWithoutDaemon(dir)
	if err != nil {
		return nil, err
	}
	stuck = index.StuckFiles()
	return stuck, opened.Close()
}

func checkEmpty(dir home.Dir) error {
	if err := dir.CheckDedicated(); err != nil { // --replace would not help
		return err
	}
	entries, err := os.ReadDir(string(dir))
	if logdir.Gone(err) {
		return nil
	}
	// A restore that was killed leaves the first two, and a daemon that then would not start the next two.
	// lost+found is on any new ext4 disk, and the last is made by any wrapped command, which this one may be.
	harmless := []string{stagingDir, home.LockFile, home.StartLockFile, filepath.Base(dir.DaemonLog()), "lost+found", filepath.Base(dir.LogRoot())}
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !slices.Contains(harmless, e.Name()) }) {
		return fmt.Errorf("the data directory %s is not empty: run `spillway stop` and add --replace, or restore into another --data-dir", dir)
	}
	return err
}

// unpack builds a store of the backup in stagingDir.
func unpack(dir home.Dir, backup io.Reader) (restored store.Restored, err error) {
	staging := home.Dir(dir.Path(stagingDir))
	if err := discardStaged(dir); err != nil {
		return restored, err
	}
	if err := staging.Make(); err != nil {
		return restored, err
	}
	return store.Restore(string(staging), bufio.NewReaderSize(backup, 64<<10), func(r *store.Record, log io.Reader) error {
		return staging.Logs(r.Project).Restore(r.Name, log, r.Updated.Time())
	})
}

// stage builds the new store beside the old.
func stage(dir home.Dir, backup io.Reader, options RestoreOptions) (r Restoration, err error) {
	if r.Restored, err = unpack(dir, backup); err != nil || dir.Fresh() {
		return r, err
	}
	if !options.Replace {
		return r, checkEmpty(dir) // a daemon has come and gone since the first look
	}
	r.Carried, r.Damage, err = carryOver(dir, func(old *store.Store) (store.Carried, error) {
		if old.Membership().Fleet != uuid.Nil {
			return store.Carried{}, fmt.Errorf("%s belongs to a fleet: set SPILLWAY_DATABASE to add the backup to that, or run `spillway host leave` first", dir)
		}
		staging := home.Dir(dir.Path(stagingDir))
		return old.CarryInto(string(staging), r.Restored, copyRemover(staging))
	})
	if err == nil && len(r.Damage) > 0 && !options.DespiteDamage {
		err = fmt.Errorf("nothing was replaced, because the old store may have lost track of erasures and revocations, which the backup would undo (%s): "+
			"add --despite-damage, and then repeat every erasure and revocation made after %s", strings.Join(r.Damage, "; "), r.Taken.Format(time.RFC3339))
	}
	return r, err
}

// carryOver opens the old store for carry, which gives the staged one what that knows. Damage to the old one is no error, but a fault of the machine is.
func carryOver(dir home.Dir, carry func(old *store.Store) (store.Carried, error)) (_ *store.Carried, damage []string, err error) {
	_, old, err := openWithoutDaemon(dir)
	if errors.Is(err, store.ErrDamaged) {
		return nil, []string{store.DamageOf(err)}, nil
	} else if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, old.Close()) }()
	carried, err := carry(old)
	if errors.Is(err, store.ErrDamaged) {
		return nil, append(old.Damage(), store.DamageOf(err)), nil
	}
	return &carried, old.Damage(), err
}

func copyRemover(staging home.Dir) func(log *store.Record) error {
	return func(log *store.Record) error { return staging.Logs(log.Project).Remove(log.Name, true) }
}

func openWithoutDaemon(dir home.Dir) (*runs.Index, *store.Store, error) {
	// Opening publishes the limits to the writers of logs, so keep the floor that the last daemon gave them.
	minFree := dir.Logs(store.DefaultProject).Limits().MinFree
	return runs.Open(runs.Config{Home: dir, MinFree: minFree, Now: time.Now, Logger: slog.New(slog.DiscardHandler)}, store.Options{})
}
