package daemon

import (
	"bufio"
	"errors"
	"os"

	"spillway/daemon/api"
	"spillway/store"
)

func (d *daemon) backup(c *call) error {
	var in api.Backup
	if err := c.decode(&in); err != nil {
		return err
	}
	var openLog func(*store.Record) (*os.File, error)
	if in.Logs {
		if err := d.runs.Scan(); err != nil {
			return err
		}
		openLog = d.openForBackup
	}
	out := bufio.NewWriterSize(c.stream("application/x-tar"), 64<<10)
	if err := d.store.Backup(c.Actor, out, openLog); err != nil {
		return err
	}
	return out.Flush()
}

// openForBackup leaves a damaged log out. The index has noted it by then, so the status lists it.
func (d *daemon) openForBackup(log *store.Record) (*os.File, error) {
	file, err := d.runs.OpenVerified(log)
	if errors.Is(err, api.StoreDamaged) {
		return nil, os.ErrNotExist
	}
	return file, err
}
