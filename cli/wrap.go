package cli

import (
	"context"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"spillway/cli/harness"
	"spillway/spill"
)

// runWrapped serves a launcher that setup wrote. It avoids the usual parsing of
// flags, where one bad SPILLWAY_* variable would stop the agent's every command.
func runWrapped(name, original string, rest []string) int {
	end := slices.Index(rest, "--")
	wrapper, ok := harnesses()[name].(harness.Wrapper)
	if end < 0 || !ok {
		note("%s is for the launchers that `spillway setup` writes: run that again", harness.WrapCommand)
		return spill.StatusFailed
	}
	code, err := wrapper.Serve(context.Background(), harness.Call{
		Name: name, Original: original, Args: rest[end+1:], Warn: note,
		Destination: func() (harness.Destination, error) { return parseDestination(rest[:end]) },
	})
	if err != nil {
		return exitStatus(err, spill.StatusFailed)
	}
	return code
}

func parseDestination(flags []string) (d harness.Destination, err error) {
	app := &cli.App{
		Flags: append(daemonFlags(), budgetFlag()), DisableSliceFlagSeparator: true, Writer: io.Discard, ExitErrHandler: func(*cli.Context, error) {},
		Action: func(c *cli.Context) (err error) {
			d.Subject, d.Session = subject(c), c.String("session")
			if d.Budget, err = budget(c); err != nil {
				return err
			}
			d.Target, err = target(c)
			return err
		},
	}
	err = app.Run(append([]string{"spillway"}, flags...))
	return d, err
}
