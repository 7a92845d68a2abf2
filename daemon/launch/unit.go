package launch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"spillway/daemon/client"
	"spillway/daemon/home"
	"spillway/systemd"
)

// DefaultHome is the data directory of a command that names none: that of this user's unit, or else the usual one.
func DefaultHome() home.Dir {
	if unit, found := systemd.Find(); found {
		return homeOf(unit)
	}
	return home.Default()
}

func homeOf(unit systemd.Unit) home.Dir {
	dir := unit.Setting("SPILLWAY_DATA_DIR")
	if dir == "" {
		return home.Default()
	}
	// The daemon reads it in the same way, from the unit's working directory.
	if rest, found := strings.CutPrefix(dir, "~/"); found {
		return home.Dir(filepath.Join(systemd.HomeDir(), rest))
	}
	return home.Dir(filepath.Join("/", dir))
}

// Unit returns the unit whose business the target's data directory is.
func (t Target) Unit() (systemd.Unit, bool) {
	unit, found := systemd.Find()
	return unit, found && home.Resolve(string(homeOf(unit))) == home.Resolve(string(t.Home))
}

// leaveToUnit has systemd start the daemon, if that is its job, and waits until
// the daemon answers. A socket unit holds connections through a restart.
func (t Target) leaveToUnit(ctx context.Context) (left bool, err error) {
	unit, found := t.Unit()
	if !found {
		return t.activateLast(ctx), nil
	}
	err = client.Ping(ctx, unit.Socket)
	if errors.Is(err, client.ErrOutdated) {
		return true, err
	}
	if err != nil && t.mayStart() {
		if err = unit.Listen(ctx); err == nil {
			err = client.Ping(ctx, unit.Socket)
		}
	}
	if err != nil {
		// The cause goes in as text, or a reset connection would pass for a daemon that hung up.
		return true, fmt.Errorf("%w: the unit %s is stopped or has failed (%s); see `%s`, then run `%s`",
			client.ErrNoDaemon, unit.Name, err.Error(), unit.Systemctl("status", "service"), unit.Systemctl("start", "service"))
	}
	return true, nil
}

// activateLast covers a socket unit of the operator's own, which still listens where the last daemon did.
func (t Target) activateLast(ctx context.Context) (started bool) {
	last, ran := t.Home.LastDaemon()
	if _, held := t.Home.Holder(); !held && ran && !last.OnDemand && client.Ping(ctx, last.Socket) == nil {
		_, started = t.Home.Holder()
	}
	return started
}

// awaitUnit stands in for Start where we may start nothing. Connecting to a socket is no start of ours.
func (t Target) awaitUnit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := t.checkReach(ctx); err != nil {
		return err
	}
	_, err := t.leaveToUnit(ctx)
	return err
}
