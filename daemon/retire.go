package daemon

import (
	"errors"

	"spillway/daemon/home"
	"spillway/fusefs"
)

// Retire clears what a stopped or dead daemon left, so that no command brings it back without need.
func Retire(dir home.Dir) error {
	last, ran := dir.Record()
	if _, held := dir.Holder(); held || !ran {
		return nil
	}
	var err error
	for _, m := range wantedMounts(last.Settings) {
		err = errors.Join(err, fusefs.ClearStale(home.Resolve(m.Dir)))
	}
	return errors.Join(err, dir.ForgetRecord())
}
