package cli

import (
	"cmp"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"spillway/daemon"
	"spillway/daemon/supervisor"
	"spillway/spill"
	"spillway/spill/shell"
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "run a command; print its output, or a preview and a pointer if that is too big",
		ArgsUsage: "-- PROGRAM [ARG...] | -c 'SHELL LINE'",
		Flags: append(outputFlags(),
			&cli.StringFlag{Name: "c", Usage: "run `LINE` in bash, or else sh"},
			&cli.StringFlag{Name: "timeout", Usage: "stop the command and its descendants after `DURATION`"},
			&cli.BoolFlag{Name: "merge", Usage: "take both streams in order, as standard output"},
			&cli.BoolFlag{Name: "as-written", Usage: "do not look into a shell line's pipes and statuses [$" + shell.AsWrittenVariable + "]"},
			&cli.StringFlag{Name: "cwd", Usage: "run in `DIR`"},
			&cli.StringFlag{Name: "wait", Usage: "answer after `DURATION`; a command still running goes on as a job"},
			&cli.StringFlag{Name: "until", Usage: "answer once a line matches `REGEXP`; the command goes on as a job"},
			&cli.BoolFlag{Name: "tty", Usage: "run on a terminal, as one stream; at a prompt the command goes on as a job"},
			&cli.BoolFlag{Name: "input", Usage: "keep standard input open for \"job send\"; the command goes on as a job"},
			&cli.BoolFlag{Name: "request", Usage: "read the command and its settings from standard input, as the JSON of /v1/exec; implies --json"},
		),
		Action: run,
	}
}

func outputFlags() []cli.Flag {
	return []cli.Flag{
		budgetFlag(),
		&cli.BoolFlag{Name: "no-spill", Usage: "save nothing; the middle of big output is lost"},
		&cli.StringFlag{Name: "spill-dir", Usage: "save in `DIR`, not in the store [$" + spill.DirVariable + "]"},
		&cli.BoolFlag{Name: "no-redact", Usage: "show and save secrets unmasked [$" + spill.NoRedactVariable + "]"},
		jsonFlag(),
	}
}

// outputTask reads outputFlags and the shared flags.
func outputTask(c *cli.Context) (task supervisor.Task, err error) {
	if task.Target, err = target(c); err != nil {
		return task, err
	}
	task.Spec = spill.Spec{Text: c.Bool("json"), Request: spill.Request{
		Spill: new(!c.Bool("no-spill")), SpillDir: c.String("spill-dir"),
		Subject: c.String("subject"), Session: c.String("session"),
	}}
	if c.IsSet("no-redact") {
		task.Spec.Redact = new(!c.Bool("no-redact"))
	}
	task.Spec.MaxOutputSize, err = budget(c)
	return task, err
}

func runTask(c *cli.Context) (supervisor.Task, error) {
	task, badOutput := outputTask(c)
	timeout, badTimeout := duration(c, "timeout")
	wait, badWait := duration(c, "wait")
	if c.String("wait") != "" {
		wait = max(wait, time.Microsecond) // 0 is at once
	}
	r := &task.Spec.Request
	r.Command, r.Argv, r.Cwd = c.String("c"), c.Args().Slice(), absolute(c.String("cwd"))
	r.Merge, r.Timeout, r.Wait, r.Until = c.Bool("merge"), timeout.Seconds(), wait.Seconds(), c.String("until")
	r.AsWritten, r.TTY, r.Input = c.Bool("as-written"), c.Bool("tty"), c.Bool("input")
	return task, cmp.Or(badOutput, badTimeout, badWait)
}

func run(c *cli.Context) error {
	task, err := runTask(c)
	if err != nil {
		return err
	}
	requested := c.Bool("request")
	if requested {
		if err := errors.Join(readRequest(&task.Spec), c.Set("json", "true")); err != nil {
			return err
		}
	}
	stdin, err := commandInput(requested)
	if err != nil {
		return err
	}
	var exit status
	caller := supervisor.Foreground{Stdin: stdin, OneReader: c.Bool("json"), StopWithReader: requested, Reply: func(r spill.Result) error {
		exit = status(r.Status)
		return printResult(c, r)
	}}
	if err := supervisor.Run(c.Context, task, caller); err != nil {
		return err
	}
	return exit
}

// readRequest lays the JSON on standard input over what the flags and the environment have set.
func readRequest(spec *spill.Spec) error {
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	if err := daemon.DecodeStrictly(text, &spec.Request); err != nil {
		return err
	}
	spec.Cwd, spec.Text = absolute(spec.Cwd), true
	// The token is the calling program's. As over the socket, the command does not get it.
	return os.Unsetenv("SPILLWAY_TOKEN")
}

// commandInput passes on a pipe or a file, but not a terminal, where a prompt would wait unseen, nor an input that held the request.
func commandInput(heldRequest bool) (*os.File, error) {
	if heldRequest || isTerminal(os.Stdin) {
		return os.Open(os.DevNull)
	}
	return os.Stdin, nil
}

func printResult(c *cli.Context, r spill.Result) error {
	if c.Bool("json") {
		return printJSON(r)
	}
	err := printStreams(r)
	switch {
	case r.Running && r.JobID == "":
		note("%s", r.Error)
	case r.Running && (c.Bool("tty") || c.Bool("input")):
		note("still running as job %[1]s; next: `spillway job send %[1]s TEXT`, `spillway job wait %[1]s` or `spillway job kill %[1]s`", r.JobID)
		noteLiveLogs(r)
	case r.Running:
		noteRunning(r)
	}
	return err
}

// printStreams prints a reply's output. A job's may stop at a prompt, and what follows on standard error then starts a line of its own.
func printStreams(r spill.Result) error {
	if r.Offset != nil {
		r.Stderr = missingNewline(r.Stdout) + r.Stderr + missingNewline(r.Stderr)
	}
	return errors.Join(writeText(os.Stdout, r.Stdout), writeText(os.Stderr, r.Stderr))
}

func missingNewline(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return ""
	}
	return "\n"
}

func noteRunning(r spill.Result) {
	note("still running as job %[1]s; next: `spillway job wait %[1]s` or `spillway job kill %[1]s`", r.JobID)
	noteLiveLogs(r)
}

func noteLiveLogs(r spill.Result) {
	for _, pointer := range []string{r.StdoutArtifact, r.StderrArtifact} {
		if pointer != "" {
			note("live log: %s", pointer)
		}
	}
}

// writeText does not touch a stream that it has nothing for, which the caller may have closed.
func writeText(to io.Writer, text string) (err error) {
	if text != "" {
		_, err = io.WriteString(to, text)
	}
	return err
}
