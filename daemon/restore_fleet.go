package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"

	"spillway/daemon/fleet"
	"spillway/daemon/home"
	"spillway/store"
)

// Imported says what a restore into a fleet did.
type Imported struct {
	fleet.Imported
	// Backup has a Carried only if it was made of the store in the data directory.
	Backup Restoration
}

// RestoreToFleet adds a backup to what a fleet has. It checks the whole backup first, by building a store of it in
// the data directory, which it removes afterwards. Any store that is there is opened, as by a daemon, and keeps what it has.
func RestoreToFleet(ctx context.Context, dir home.Dir, settings home.Fleet, backup io.Reader) (i Imported, err error) {
	importer, err := fleet.NewImporter(ctx, settings)
	if err != nil {
		return i, err
	}
	defer importer.Close()
	err = whileLocked(dir, func() error {
		staging := home.Dir(dir.Path(stagingDir))
		if i.Backup.Restored, err = unpack(dir, backup); err != nil {
			return err
		}
		if err := carryRemovals(dir, staging, &i.Backup); err != nil {
			return err
		}
		index, staged, err := openWithoutDaemon(staging)
		if err != nil {
			return err
		}
		if i.Imported, err = importer.Import(ctx, staged, index); err != nil {
			err = fmt.Errorf("%w; what is in the fleet by now stays, and it is safe to restore the same backup again", err)
		}
		return errors.Join(err, staged.Close())
	})
	return i, err
}

// carryRemovals keeps a host's own backup from undoing what the host has erased or revoked since.
func carryRemovals(dir, staging home.Dir, r *Restoration) (err error) {
	if dir.Fresh() {
		return nil
	}
	_, own, err := openWithoutDaemon(dir)
	if errors.Is(err, store.ErrDamaged) { // the backup may be all that is left of it
		return nil
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, own.Close()) }()
	carried, err := own.CarryRemovalsInto(string(staging), r.Restored, copyRemover(staging))
	if errors.Is(err, store.ErrDamaged) {
		return nil
	}
	if carried.SameHistory {
		r.Carried, r.Damage = &carried, own.Damage()
	}
	return err
}
