package daemon

import (
	"errors"

	"spillway/daemon/home"
	"spillway/fusefs"
)

// Retire clears what a stopped or dead daemon left, so that no command brings it back without need.
func Retire(dir home.Dir) error {
	_, ran := dir.LastDaemon()
	if _, held := dir.Holder(); held || !ran {
		return nil
	}
	return errors.Join(ClearMounts(dir), dir.ForgetDaemon())
}

// ClearMounts detaches what a dead daemon left mounted.
func ClearMounts(dir home.Dir) (err error) {
	if _, held := dir.Holder(); held {
		return nil
	}
	last, _ := dir.LastDaemon()
	for _, m := range last.AllMounts() {
		err = errors.Join(err, fusefs.ClearStale(home.Resolve(m.Dir)))
	}
	return err
}
