package cli

import (
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"spillway/daemon"
	"spillway/daemon/home"
	"spillway/daemon/launch"
	"spillway/spill"
	"spillway/spill/proc"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "run the daemon in the foreground; other commands start one when they need it",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "ephemeral", EnvVars: []string{"SPILLWAY_EPHEMERAL"}, Usage: "keep everything in a temp folder, and remove it at the end"},
			&cli.StringFlag{Name: "group", EnvVars: []string{"SPILLWAY_GROUP"}, Usage: "share the socket and the mounts with group `NAME`"},
			&cli.BoolFlag{Name: "on-demand", Hidden: true},
		},
		Action: serve,
	}
}

func serve(c *cli.Context) error {
	dir, settings, err := place(c)
	if err != nil {
		return err
	}
	config := daemon.Config{
		Home: dir, Settings: settings, Ephemeral: c.Bool("ephemeral"), OnDemand: c.Bool("on-demand"),
		Token: environmentToken(), TokenFile: absolute(c.String("token-file")),
		Version: version(), Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
	}
	ready := false
	config.Ready = func(dir home.Dir) {
		ready = true
		if config.OnDemand {
			launch.Answer(nil)
		} else if config.Ephemeral {
			fmt.Printf("SPILLWAY_DATA_DIR=%s\n", spill.Quote(string(dir)))
		}
	}
	if config.OnDemand {
		nameProcess()
		if err := launch.Detach(c.Context, config.Logger); err != nil {
			launch.Answer(err)
			return err
		}
	}
	// A reader of our log that goes away must not take the daemon with it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if os.Getenv("GOMEMLIMIT") == "" {
		go holdMemory()
	}

	err = daemon.Serve(proc.UntilSignal(c.Context), config)
	if err != nil && config.OnDemand && !ready {
		launch.Answer(err)
	}
	return err
}

// holdMemory makes the garbage collector run when a large heap has grown by a quarter. By
// default it waits until the heap has doubled, and 100,000 artifacts then peak at 230 MiB
// instead of 140. The limit follows the live heap, which is mostly the index: a fixed limit
// would force constant collection once the index outgrew it.
func holdMemory() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for range time.Tick(250 * time.Millisecond) {
		metrics.Read(live)
		debug.SetMemoryLimit(max(150<<20, int64(live[0].Value.Uint64())*5/4+16<<20))
	}
}
