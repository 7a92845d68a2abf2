package daemon

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"spillway/daemon/api"
	"spillway/daemon/home"
	"spillway/daemon/launch"
	"spillway/daemon/supervisor"
	"spillway/spill"
	"spillway/systemd"
)

// defaultWait is a command's timeout over the socket, and how long a reply may be waited for if only `until` is given, in seconds.
const defaultWait = 30.0

// usualOpenFiles is Linux's default soft limit. With a higher one, programs that use select(2) can fail,
// and those that close every possible descriptor are slow.
const usualOpenFiles = 1024

func (d *daemon) exec(c *call, in api.Command) (api.Result, error) {
	spec := spill.Spec{Request: in, Text: true}
	if in.MayBecomeJob() {
		spec.DefaultWait = defaultWait
	} else {
		spec.Timeout = cmp.Or(in.Timeout, defaultWait)
	}
	var err error
	if spec.Cwd, err = c.absolute(in.Cwd); err != nil {
		return api.Result{}, err
	}
	leave, err := d.gate.enterCommand()
	if err != nil {
		return api.Result{}, err
	}
	defer leave()
	release, err := systemd.WithholdCapabilities()
	if err != nil {
		return api.Result{}, err
	}
	defer release()

	// A caller that hangs up stops its command. Our own shutdown closes the
	// connection too, and that must not.
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(c.ctx()))
	defer cancel(nil)
	defer context.AfterFunc(c.ctx(), func() {
		if d.isStopping() && !d.Ephemeral {
			cancel(supervisor.ErrLeave)
		}
		cancel(nil)
	})()
	target := launch.Target{Home: d.Home, Settings: home.Settings{Socket: d.socket()}, Project: c.Project, NoAutostart: true}
	umask, environ := peerOf(c.ctx()).surroundings()
	task := supervisor.Task{Spec: spec, Target: target, Umask: umask}
	if d.OnDemand { // any other daemon passes on the limit that it was started with
		task.OpenFiles = usualOpenFiles
	}
	reserve := func(size int) error { return d.reserveToRelay(c, size) }
	result, err := supervisor.Start(ctx, task, supervisor.Process{Env: d.commandEnvironment(environ), Reserve: reserve})
	if err != nil && ctx.Err() != nil {
		return result, api.Unavailable.Errorf("the connection closed before the command ended")
	}
	if errors.Is(err, supervisor.ErrNoRoom) { // not 429, which would invite the client to run the command again
		return result, api.Conflict.Errorf("the command ran, but %v; `spillway history` shows its status and its logs", err)
	}
	return result, err
}

// absolute takes a relative path from the caller's working directory.
func (c *call) absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	cwd, err := peerOf(c.ctx()).cwd()
	return filepath.Join(cwd, path), err
}
