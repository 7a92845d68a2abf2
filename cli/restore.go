package cli

import (
	"cmp"
	"io"

	"github.com/urfave/cli/v2"

	"spillway/daemon"
	"spillway/spill/proc"
)

func restoreCommand() *cli.Command {
	return &cli.Command{
		Name:      "restore",
		Usage:     "check a backup, from a file or a pipe, and fill an empty data directory from it",
		ArgsUsage: "[FILE]",
		Flags:     []cli.Flag{jsonFlag()},
		Action:    restore,
	}
}

func restore(c *cli.Context) error {
	dir, _, err := place(c)
	if err := cmp.Or(err, wantArgs(c, 0, 1)); err != nil {
		return err
	}
	file, err := openInput(c.Args().First())
	if err != nil {
		return err
	}
	defer file.Close()
	meter := newProgress("read")
	restored, err := daemon.Restore(dir, io.TeeReader(untilDone(proc.UntilSignal(c.Context), file), meter))
	meter.finish()
	if err != nil {
		return err
	}
	return show(c, map[string]any{"data_dir": dir, "artifacts": restored.Artifacts, "logs": restored.Logs, "runs": restored.Runs},
		"restored into %s: artifacts %d, logs %d, runs %d", dir, restored.Artifacts, restored.Logs, restored.Runs)
}
