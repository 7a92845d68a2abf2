package daemon

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"spillway/daemon/api"
	"spillway/daemon/home"
	"spillway/daemon/launch"
	"spillway/daemon/shim"
	"spillway/spill"
	"spillway/systemd"
)

// defaultWait is a command's timeout over the socket, and how long a reply may be waited for if only `until` is given.
const defaultWait = 30 * time.Second

func (d *daemon) exec(c *call, in api.Command) (api.Result, error) {
	spec, err := commandSpec(c, in)
	if err != nil {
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
		select {
		case <-d.stopping:
			if !d.Ephemeral {
				cancel(shim.ErrLeave)
			}
		default:
		}
		cancel(nil)
	})()
	target := launch.Target{Home: d.Home, Settings: home.Settings{Socket: d.Settings.Socket}, Project: c.Project, NoAutostart: true}
	result, err := shim.Start(ctx, shim.Request{Spec: spec, Target: target}, shim.Process{Env: commandEnvironment()})
	if err != nil && ctx.Err() != nil {
		return result, refuse(api.Unavailable, "the connection closed before the command ended")
	}
	return result, err
}

func commandSpec(c *call, in api.Command) (spill.Spec, error) {
	spec := spill.Spec{
		Output: spill.Output{
			Budget: in.MaxOutputSize, NoSpill: isFalse(in.Spill), NoRedact: isFalse(in.Redact),
			Dir: in.SpillDir, Subject: cmp.Or(in.Subject, api.DefaultSubject), Text: true,
		},
		Shell: in.Command, Argv: in.Argv, Cwd: in.Cwd, Env: in.Env, Merge: in.Merge,
		Timeout: api.Seconds(in.Timeout), Wait: api.Seconds(in.Wait), Until: in.Until,
	}
	if spec.MayBecomeJob() {
		spec.Wait = cmp.Or(spec.Wait, defaultWait)
	} else {
		spec.Timeout = cmp.Or(spec.Timeout, defaultWait)
	}
	var err error
	spec.Cwd, err = c.absolute(in.Cwd)
	return spec, err
}

func isFalse(flag *bool) bool { return flag != nil && !*flag }

// absolute takes a relative path from the caller's working directory.
func (c *call) absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	cwd, err := peerOf(c.ctx()).cwd()
	return filepath.Join(cwd, path), err
}

// commandEnvironment is ours, less what was meant for the daemon alone.
func commandEnvironment() []string {
	return slices.DeleteFunc(systemd.Strip(os.Environ()), func(variable string) bool {
		return strings.HasPrefix(variable, "SPILLWAY_TOKEN=")
	})
}
