package cli

import (
	"context"
	"errors"
	"time"

	"github.com/urfave/cli/v2"

	"spillway/daemon"
	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/home"
	"spillway/daemon/launch"
)

func stopCommand() *cli.Command {
	return &cli.Command{
		Name:   "stop",
		Usage:  "stop the daemon and unmount; running commands go on",
		Action: stop,
	}
}

func stop(c *cli.Context) error {
	t, err := target(c)
	if err != nil {
		return err
	}
	if t.Guest() {
		return errors.New("only the daemon's owner may stop it, and this token is not the owner's")
	}
	if t.Settings.Socket != "" {
		// The socket may be that of another data directory's daemon.
		ctx, cancel := context.WithTimeout(c.Context, time.Second)
		defer cancel()
		t.NoAutostart = true
		if status, err := client.Call(ctx, t.Client(), api.GetStatus, api.Empty{}); err == nil {
			t.Home = home.Dir(status.DataDir)
		} else if errors.Is(err, api.Unauthenticated) {
			return err
		}
	}
	running, err := launch.Terminate(c.Context, t.Home)
	if err != nil {
		return err
	}
	if !running {
		note("no daemon is running for %s", t.Home)
	}
	return daemon.Retire(t.Home)
}
