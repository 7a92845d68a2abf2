package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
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
			&cli.BoolFlag{Name: "forget-on-stop", EnvVars: []string{"SPILLWAY_FORGET_ON_STOP"}, Usage: "leave the fleet's list of hosts at the end, since the data directory goes too"},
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
		Home: dir, Settings: settings, Fleet: fleetOf(c),
		Ephemeral: c.Bool("ephemeral"), ForgetOnStop: c.Bool("forget-on-stop"), OnDemand: c.Bool("on-demand"),
		Token: environmentToken(), TokenFile: absolute(c.String("token-file")),
		Version: version(), Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
	}
	// Another container that shares the data directory would write its runs where this daemon never looks.
	if config.Ephemeral && config.Fleet.IsSet() && c.String("data-dir") != "" {
		return errors.New("--ephemeral would not use the data directory that is set, nor ship the runs in it: use --forget-on-stop in its place")
	}
	var ready atomic.Bool
	config.Ready = func(dir home.Dir) {
		ready.Store(true)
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
		go holdMemory(daemon.MemoryToStart(dir), &ready)
	}

	err = daemon.Serve(proc.UntilSignal(c.Context), config)
	if err != nil && config.OnDemand && !ready.Load() {
		launch.Answer(err)
	}
	return err
}

// holdMemory makes the garbage collector run when a large heap has grown by a quarter, and a very large one by an eighth. By
// default it waits until the heap has doubled, and 100,000 artifacts then take two thirds more. The limit
// follows the live heap, which is mostly the index: a fixed limit would force constant collection once
// the index outgrew it. While a large index is loaded, the collector runs only at what that is expected to take.
func holdMemory(toStart int64, ready *atomic.Bool) {
	const least, mostSlack, besideHeap = 150 << 20, 64 << 20, 16 << 20
	sample, ticks := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, time.Tick(250*time.Millisecond)
	holdAbove := func(floor int64) {
		metrics.Read(sample)
		live := int64(sample[0].Value.Uint64())
		debug.SetMemoryLimit(max(floor, live+max(min(live/4, mostSlack), live/8)+besideHeap))
		<-ticks
	}
	if toStart > least {
		usual := debug.SetGCPercent(-1)
		for !ready.Load() {
			holdAbove(toStart + 2*besideHeap)
		}
		debug.SetGCPercent(usual)
	}
	for {
		holdAbove(least)
	}
}
