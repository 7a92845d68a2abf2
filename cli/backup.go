package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/spill/proc"
)

func backupCommand() *cli.Command {
	return &cli.Command{
		Name:      "backup",
		Usage:     "write a consistent snapshot of the live store, to a file or a pipe",
		ArgsUsage: "[FILE]",
		Flags:     []cli.Flag{outputFlag(), &cli.BoolFlag{Name: "logs", Usage: "include finished logs"}},
		Action:    withClient(backup),
	}
}

func backup(c *cli.Context, daemon *client.Client) error {
	if err := wantArgs(c, 0, 1); err != nil {
		return err
	}
	path := cmp.Or(c.Args().First(), c.String("output"))
	if isStandard(path) {
		if isTerminal(os.Stdout) {
			return errors.New("a backup is not for a terminal: name a file, or pipe it")
		}
		// The shell made this file, with whatever its umask allows.
		if info, err := os.Stdout.Stat(); err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o077 != 0 {
			if err := os.Stdout.Chmod(0o600); err != nil {
				return fmt.Errorf("cannot make the backup private: %w", err)
			}
		}
	}
	meter := newProgress("backed up")
	var missing client.MissingLogs
	err := writeOutput(path, func(to io.Writer) (err error) {
		missing, err = daemon.Backup(proc.UntilSignal(c.Context), io.MultiWriter(to, meter), api.Backup{Logs: c.Bool("logs")})
		return err
	})
	meter.finish()
	if err != nil || !c.Bool("logs") {
		return err
	}
	s, err := client.Call(c.Context, daemon, api.GetStatus, api.Empty{})
	if missing.Count > 0 {
		ids := strings.Join(missing.IDs, ", ")
		if more := missing.Count - len(missing.IDs); more > 0 {
			ids += fmt.Sprintf(", and %d more", more)
		}
		elsewhere := ""
		if s.Fleet != nil {
			elsewhere = "that are damaged, or only on other hosts, or "
		}
		note("the backup leaves out the logs %swhose files are missing: %s", elsewhere, ids)
	}
	if err != nil {
		note("the backup is written, but whether it left out damaged logs is not known: %v", err)
	}
	if s.Fleet != nil {
		return nil
	}
	for _, line := range damagedLogLines(s, math.MaxInt) {
		note("the backup leaves out the %s", line)
	}
	return nil
}
