package daemon

import (
	"cmp"
	"encoding/base64"
	"net/http"

	"spillway/daemon/api"
	"spillway/daemon/runs"
	"spillway/store"
)

// asActor makes a handler of a function that needs to know only who calls.
func asActor[Request, Reply any](handle func(store.Actor, Request) (Reply, error)) func(*call, Request) (Reply, error) {
	return func(c *call, in Request) (Reply, error) { return handle(c.Actor, in) }
}

func (d *daemon) grepLogs(c *call, in api.Grep) (api.GrepReply, error) {
	return d.runs.GrepLogs(c.ctx(), c.Actor, in)
}

func (d *daemon) waitJob(c *call, in api.JobWait) (api.Result, error) {
	in.Wait = cmp.Or(in.Wait, new(defaultWait))
	return d.runs.WaitJob(c.ctx(), d.waiter(c), in)
}

func (d *daemon) killJob(c *call, in api.JobRef) (api.Result, error) {
	return d.runs.KillJob(c.ctx(), d.waiter(c), in)
}

func (d *daemon) waiter(c *call) runs.Waiter {
	return runs.Waiter{Project: c.Project, MayWrite: c.need(store.Agent) == nil, Interrupted: func() error {
		switch {
		case d.isStopping():
			return errStopping()
		case !c.authenticated():
			return errRevoked()
		case c.ctx().Err() != nil:
			return api.Unavailable.Errorf("the connection closed")
		}
		return nil
	}}
}

func (d *daemon) upload(c *call) error {
	var in api.Upload
	text, err := base64.StdEncoding.DecodeString(c.request.Header.Get(api.UploadHeader))
	if err == nil {
		err = decodeStrictly(text, &in)
	}
	if err != nil {
		return invalid("%s must describe a run, as base64 of JSON: %v", api.UploadHeader, err)
	}
	stored, err := d.runs.Upload(c.Actor, in, c.output())
	if err == nil {
		c.reply(http.StatusOK, stored)
	}
	return err
}

func (d *daemon) logLimits(c *call, in api.SetLogLimits) (api.LogUse, error) {
	d.runs.Refresh(c.Project)
	if in.Set != nil {
		if err := c.need(store.Owner); err != nil {
			return api.LogUse{}, err
		}
		if err := d.applied(d.store.SetLogLimits(c.Actor, store.LogLimits(*in.Set))); err != nil {
			return api.LogUse{}, err
		}
	}
	p, err := d.project(c.Project)
	return p.Logs, err
}

// applied follows a change of settings: it tells the writers, and holds the stored logs to it.
func (d *daemon) applied(change error) error {
	if change != nil {
		return change
	}
	d.runs.PublishLimits()
	return d.store.Sweep()
}
