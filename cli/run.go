package cli

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"spillway/daemon/shim"
	"spillway/spill"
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
			&cli.StringFlag{Name: "cwd", Usage: "run in `DIR`"},
			&cli.StringFlag{Name: "wait", Usage: "answer after `DURATION`; a command still running goes on as a job"},
			&cli.StringFlag{Name: "until", Usage: "answer once a line matches `REGEXP`; the command goes on as a job"},
		),
		Action: run,
	}
}

func outputFlags() []cli.Flag {
	return []cli.Flag{
		budgetFlag(),
		&cli.BoolFlag{Name: "no-spill", Usage: "save nothing; the middle of big output is lost"},
		&cli.StringFlag{Name: "spill-dir", Usage: "save in `DIR`, not in the store [$" + spill.DirVariable + "]"},
		&cli.BoolFlag{Name: "no-redact", Usage: "save secrets unmasked"},
		jsonFlag(),
	}
}

func output(c *cli.Context) (spill.Output, error) {
	bytes, err := budget(c)
	return spill.Output{
		Budget: bytes, NoSpill: c.Bool("no-spill"), NoRedact: c.Bool("no-redact"),
		Dir: c.String("spill-dir"), Subject: subject(c), Text: c.Bool("json"),
	}, err
}

func runRequest(c *cli.Context) (shim.Request, error) {
	t, badTarget := target(c)
	out, badOutput := output(c)
	timeout, badTimeout := duration(c, "timeout")
	wait, badWait := duration(c, "wait")
	if c.String("wait") != "" {
		wait = max(wait, 1) // 0 is at once
	}
	request := shim.Request{Target: t, Spec: spill.Spec{
		Output: out, Shell: c.String("c"), Argv: c.Args().Slice(), Cwd: absolute(c.String("cwd")),
		Merge: c.Bool("merge"), Timeout: timeout, Wait: wait, Until: c.String("until"),
	}}
	return request, cmp.Or(badTarget, badOutput, badTimeout, badWait, request.Check())
}

func run(c *cli.Context) error {
	request, err := runRequest(c)
	if err != nil {
		return err
	}
	stdin, err := commandInput()
	if err != nil {
		return err
	}
	request.Target.Revive(c.Context)

	var result spill.Result
	reply := func(r spill.Result) error {
		result = r
		return printResult(c, r)
	}
	if request.Spec.MayBecomeJob() {
		// A job's supervisor must outlive this process.
		if result, err = shim.Start(shim.UntilSignal(c.Context), request, shim.Process{Stdin: stdin, Tethered: true}); err == nil {
			err = reply(result)
		}
	} else {
		err = shim.Run(c.Context, request, stdin, nil, reply)
	}
	return cmp.Or(err, error(status(result.Status)))
}

// commandInput passes on a pipe or a file, but not a terminal, where a prompt would wait unseen.
func commandInput() (*os.File, error) {
	if isTerminal(os.Stdin) {
		return os.Open(os.DevNull)
	}
	return os.Stdin, nil
}

func printResult(c *cli.Context, r spill.Result) error {
	if c.Bool("json") {
		return printJSON(r)
	}
	err := errors.Join(writeText(os.Stdout, r.Stdout), writeText(os.Stderr, r.Stderr))
	switch {
	case r.Running && r.JobID == "":
		note("%s", r.Error)
	case r.Running:
		note("still running as job %[1]s; next: `spillway job wait %[1]s` or `spillway job kill %[1]s`", r.JobID)
		for _, pointer := range []string{r.StdoutArtifact, r.StderrArtifact} {
			if pointer != "" {
				note("live log: %s", pointer)
			}
		}
	}
	return err
}

// writeText does not touch a stream that it has nothing for, which the caller may have closed.
func writeText(to io.Writer, text string) (err error) {
	if text != "" {
		_, err = io.WriteString(to, text)
	}
	return err
}
