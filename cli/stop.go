package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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
		Flags:  []cli.Flag{&cli.BoolFlag{Name: "crashed", Hidden: true}},
		Action: stop,
	}
}

func stop(c *cli.Context) error {
	if c.Bool("crashed") { // a unit's ExecStopPost, which must stop no other daemon
		dir, _, _ := place(c)
		return daemon.ClearMounts(dir)
	}
	t, err := target(c)
	if err != nil {
		return err
	}
	if t.Guest() {
		return errors.New("only the daemon's owner may stop it, and this token is not the owner's")
	}
	switch dir, err := homeBehindSocket(c.Context, t); {
	case err == nil:
		t.Home = dir
	case !errors.Is(err, client.ErrNoDaemon):
		return err
	case namesOnlyASocket(c):
		note("no daemon is running on %s", t.Settings.Socket)
		return nil
	}
	lastWords := t.Home.AwaitLastWords()
	running, err := launch.Terminate(c.Context, t.Home)
	for line := range strings.Lines(lastWords()) {
		note("%s", strings.TrimSpace(line))
	}
	if err != nil {
		return err
	}
	if !running {
		note("no daemon is running for %s", t.Home)
	} else if unit, found := t.Unit(); found {
		note("systemd starts it again at the next connection; to prevent that, run `%s`", unit.Systemctl("stop", "socket"))
	}
	return daemon.Retire(t.Home)
}

// namesOnlyASocket reports whether the command line has --socket, and nothing says which data directory is meant.
func namesOnlyASocket(c *cli.Context) bool {
	given, _ := countFlags(c) // they have been parsed once already
	return given["socket"] > 0 && c.String("data-dir") == ""
}

// homeBehindSocket is the data directory to stop, since a socket that the caller chose may be that of another one's daemon.
func homeBehindSocket(ctx context.Context, t launch.Target) (home.Dir, error) {
	const patience = 15 * time.Second // a status waits for a fleet's servers
	if t.Settings.Socket == "" {
		return t.Home, nil
	}
	last, _ := t.Home.LastDaemon()
	isOurs := slices.ContainsFunc([]string{t.Home.Socket(), last.OtherSocket}, func(ours string) bool {
		return ours != "" && home.Resolve(ours) == home.Resolve(t.Settings.Socket)
	})
	if _, held := t.Home.Holder(); held && isOurs {
		return t.Home, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	t.NoAutostart = true
	status, err := client.Call(ctx, t.Client(), api.GetStatus, api.Empty{})
	switch {
	case err == nil:
		return home.Dir(status.DataDir), nil
	case errors.Is(err, client.ErrNoDaemon) && isOurs: // it has died, and may have left its mount
		return t.Home, nil
	case ctx.Err() != nil || errors.Is(err, client.ErrNoAnswer) || errors.Is(err, client.ErrOutdated):
		return "", fmt.Errorf("the daemon on %s does not say which data directory is its own: give that as --data-dir", t.Settings.Socket)
	}
	return "", err
}
