package daemon

import (
	"context"
	"errors"

	"spillway/daemon/api"
	"spillway/daemon/fleet"
	"spillway/store"
)

func errNoFleet() error {
	return api.Conflict.Errorf("this host is in no fleet: its daemon was started without SPILLWAY_DATABASE")
}

func (d *daemon) listHosts(*call, api.Empty) (api.HostList, error) {
	if d.fleet == nil {
		return api.HostList{}, errNoFleet()
	}
	return d.fleet.ListHosts()
}

func (d *daemon) forgetHost(c *call, in api.HostRef) (api.HostList, error) {
	if d.fleet == nil {
		return api.HostList{}, errNoFleet()
	}
	return d.fleet.ForgetHost(c.Actor, in)
}

func (d *daemon) sync(c *call, _ api.Empty) (api.Synced, error) {
	if d.fleet == nil {
		return api.Synced{}, nil
	}
	ctx, cancel := d.untilStopping(c)
	defer cancel()
	err := d.fleet.Sync(ctx)
	if errors.Is(err, fleet.ErrUnreadable) && c.credential.Access != store.Owner { // it may name another project's log
		err = errors.New("this host has runs that cannot be shipped; `spillway status` tells its owner why")
	}
	running := map[string]bool{}
	for _, run := range d.store.OpenRuns(c.Project) {
		running[run.Name] = true
	}
	return api.Synced{InFleet: true, Running: len(running)}, err
}

// untilStopping is for a call that may take minutes, for which neither a client that has gone nor a stop is to wait.
func (d *daemon) untilStopping(c *call) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(c.ctx()))
	go func() {
		select {
		case <-d.stopping:
			cancel(errStopping())
		case <-c.ctx().Done():
			cancel(api.Unavailable.Errorf("the connection closed"))
		}
	}()
	return ctx, func() { cancel(nil) }
}
