package cli

import (
	"errors"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"spillway/daemon/api"
	"spillway/daemon/client"
)

const byDefaultQuiet = "once the job has gone quiet, within 5s; with --until, 30s"

func sendCommand() *cli.Command {
	return &cli.Command{
		Name: "send", Usage: "write a line, or standard input for \"-\", to a job of `run --tty` or `run --input`, and print its answer", ArgsUsage: "JOB [TEXT]",
		Flags: append([]cli.Flag{
			&cli.BoolFlag{Name: "no-newline", Usage: "do not end the text with a newline"},
			&cli.StringSliceFlag{Name: "key", KeepSpace: true, Usage: "press `KEY` in place of the newline, such as enter, ctrl-c, tab or up; may be repeated"},
			&cli.BoolFlag{Name: "eof", Usage: "then end the job's input"},
		}, waitFlags(byDefaultQuiet)...),
		Action: withJobs(sendToJob),
	}
}

func sendToJob(c *cli.Context, daemon *client.Client) error {
	wait, err := jobRequest(c, 1, 2)
	if err != nil {
		return err
	}
	request := api.JobSend{JobWait: wait, Text: c.Args().Get(1), NoNewline: c.Bool("no-newline"), Keys: c.StringSlice("key"), EOF: c.Bool("eof")}
	if c.NArg() == 1 && len(request.Keys) == 0 && !request.EOF {
		return usageError(c, errors.New("send needs a TEXT, --key or --eof"), false)
	}
	if request.Text == "-" {
		text, err := io.ReadAll(io.LimitReader(os.Stdin, api.MaxBody+1)) // the daemon refuses what is cut here
		if err != nil {
			return err
		}
		request.Text = string(text)
	}
	result, err := client.Call(c.Context, daemon, api.SendToJob, request)
	return endWithJob(c, result, err)
}

func signalCommand() *cli.Command {
	return &cli.Command{
		Name: "signal", Usage: "send a signal, such as INT or HUP, to a job's process group, and print its answer", ArgsUsage: "JOB SIGNAL",
		Flags: waitFlags(byDefaultQuiet),
		Action: withJobs(func(c *cli.Context, daemon *client.Client) error {
			wait, err := jobRequest(c, 2, 2)
			if err != nil {
				return err
			}
			result, err := client.Call(c.Context, daemon, api.SignalJob, api.JobSignal{JobWait: wait, Signal: c.Args().Get(1)})
			if err != nil {
				return err
			}
			return printJob(c, result)
		}),
	}
}

func screenCommand() *cli.Command {
	return &cli.Command{
		Name: "screen", Usage: "print what the terminal of a job of `run --tty` shows now", ArgsUsage: "JOB", Flags: []cli.Flag{jsonFlag()},
		Action: withJobs(func(c *cli.Context, daemon *client.Client) error {
			if err := wantArgs(c, 1, 1); err != nil {
				return err
			}
			screen, err := client.Call(c.Context, daemon, api.GetJobScreen, jobName(c))
			if err != nil {
				return err
			}
			if c.Bool("json") {
				return printJSON(screen)
			}
			return writeText(os.Stdout, screen.Text)
		}),
	}
}
