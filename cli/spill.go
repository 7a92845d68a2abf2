package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/urfave/cli/v2"

	"spillway/daemon/supervisor"
	"spillway/spill"
	"spillway/spill/proc"
)

func spillCommand() *cli.Command {
	return &cli.Command{
		Name:  "spill",
		Usage: "treat standard input as run treats a command's output",
		Flags: append(outputFlags(),
			&cli.StringFlag{Name: "name", Usage: "list it in the history as `NAME`, such as the command or the tool that made it"},
			&cli.IntFlag{Name: "exit-code", DefaultText: "unknown", Usage: "the `STATUS` that came with it, which chooses the preview's layout"},
		),
		Action: spillInput,
	}
}

func spillInput(c *cli.Context) error {
	task, err := outputTask(c)
	if err != nil {
		return err
	}
	if isTerminal(os.Stdin) {
		return errors.New("spill reads standard input: pipe something in, or use `spillway run`")
	}
	task.Spec.Cwd, _ = syscall.Getwd() // if it is gone, the record has none
	task.Spec.Label = c.String("name")
	var exitCode *int
	if c.IsSet("exit-code") {
		exitCode = new(c.Int("exit-code"))
	}
	if err := spill.CheckExitCode(exitCode); err != nil {
		return err
	}
	spilled, err := supervisor.Capture(c.Context, task, untilDone(proc.UntilSignal(c.Context), os.Stdin), exitCode)
	if err != nil && spilled.Bytes == 0 {
		return err
	}
	if c.Bool("json") {
		return errors.Join(printJSON(spilled), err)
	}
	return errors.Join(writeText(os.Stdout, spilled.Preview), err)
}

// untilDone ends a reader with ctx, so that a signal still gets a preview of what came before it.
func untilDone(ctx context.Context, from *os.File) io.Reader {
	read, write := io.Pipe()
	context.AfterFunc(ctx, func() { write.CloseWithError(context.Cause(ctx)) })
	go func() {
		// The wrapper hides WriteTo, which would bring its own small buffer.
		_, err := io.CopyBuffer(write, struct{ io.Reader }{from}, make([]byte, 256<<10))
		write.CloseWithError(err)
	}()
	return read
}
