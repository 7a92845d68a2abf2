package cli

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"spillway/cli/setup"
	"spillway/cli/wrap"
	"spillway/daemon/launch"
	"spillway/spill"
)

// runWrapped serves a launcher that setup wrote. It stays clear of the usual
// parsing, where one bad SPILLWAY_* variable would stop the agent's every command.
func runWrapped(harness, chain string, rest []string) int {
	end := slices.Index(rest, "--")
	if end < 0 {
		note("%s is for the launchers that `spillway setup` writes", setup.WrapCommand)
		return spill.StatusFailed
	}
	call := wrap.Call{
		Harness: setup.Harness(harness), Chain: chain, Args: rest[end+1:], Warn: note,
		Target: func() (launch.Target, string, error) { return parseTarget(rest[:end]) },
	}
	code, err := call.Serve(context.Background())
	return exitStatus(cmp.Or(err, error(status(code))), spill.StatusFailed)
}

func parseTarget(flags []string) (t launch.Target, subjectID string, err error) {
	app := &cli.App{
		Flags: daemonFlags(), DisableSliceFlagSeparator: true, Writer: io.Discard, ExitErrHandler: func(*cli.Context, error) {},
		Action: func(c *cli.Context) (err error) {
			t, err = target(c)
			subjectID = subject(c)
			return err
		},
	}
	err = app.Run(append([]string{"spillway"}, flags...))
	return t, subjectID, err
}
