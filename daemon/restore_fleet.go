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
	// Backup says what the store in the data directory has taken out of it.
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
		if i.Backup, err = stageForFleet(dir, backup); err != nil {
			return err
		}
		index, staged, err := openWithoutDaemon(home.Dir(dir.Path(stagingDir)))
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

// stageForFleet keeps a host's own backup from undoing what the host has erased or revoked since.
func stageForFleet(dir home.Dir, backup io.Reader) (r Restoration, err error) {
	if r.Restored, err = unpack(dir, backup); err != nil || dir.Fresh() {
		return r, err
	}
	r.Carried, r.Damage, err = carryOver(dir, func(own *store.Store) (store.Carried, error) {
		staging := home.Dir(dir.Path(stagingDir))
		return own.CarryRemovalsInto(string(staging), r.Restored, copyRemover(staging))
	})
	return r, err
}
