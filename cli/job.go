package cli

import (
	"cmp"
	"math"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/jobs"
	"spillway/daemon/launch"
	"spillway/spill/history"
)

func jobCommand() *cli.Command {
	return &cli.Command{
		Name:  "job",
		Usage: "follow commands that `run --wait` or `run --until` left running",
		Subcommands: []*cli.Command{
			{Name: "list", Usage: "list jobs, newest first", Flags: []cli.Flag{jsonFlag()}, Action: withClient(listJobs)},
			{
				Name: "wait", Usage: "print a job's new output, or its preview and status once it has ended", ArgsUsage: "JOB",
				Flags: []cli.Flag{
					&cli.StringFlag{Name: "wait", Aliases: []string{"timeout"}, Usage: "answer after `DURATION` (default: when the job ends)"},
					&cli.StringFlag{Name: "until", Usage: "answer once a new line matches `REGEXP`"},
					budgetFlag(), jsonFlag(),
				},
				Action: waitJob,
			},
			{
				Name: "kill", Usage: "stop a job and its descendants", ArgsUsage: "JOB",
				Flags: []cli.Flag{budgetFlag(), jsonFlag()}, Action: killJob,
			},
		},
	}
}

func listJobs(c *cli.Context, daemon *client.Client) error {
	reply, err := client.Call(c.Context, daemon, api.ListJobs, api.JobQuery{Subject: c.String("subject")})
	if err != nil {
		return err
	}
	return list(c, "jobs", reply.Jobs, "JOB STATUS AGE DIRECTORY COMMAND", func(j api.Job) []string {
		return []string{j.ID, j.Outcome(), humanize.Time(j.StartedAt), j.Cwd, history.Brief(j.Command)}
	})
}

func jobRef(c *cli.Context) (launch.Target, api.JobRef, error) {
	t, badTarget := target(c)
	room, badBudget := budget(c)
	return t, api.JobRef{ID: c.Args().First(), MaxOutputSize: room}, cmp.Or(badTarget, badBudget, wantArgs(c, 1, 1))
}

func waitJob(c *cli.Context) error {
	t, ref, badRef := jobRef(c)
	wait, badWait := duration(c, "wait")
	if err := cmp.Or(badRef, badWait); err != nil {
		return err
	}
	seconds := wait.Seconds()
	if !c.IsSet("wait") {
		seconds = math.MaxInt32
	}
	result, err := jobs.Wait(c.Context, t, t.Client(), api.JobWait{JobRef: ref, Wait: &seconds, Until: c.String("until")})
	if err == nil {
		err = printJob(c, result)
	}
	if err != nil {
		return err
	}
	return status(result.Status)
}

func killJob(c *cli.Context) error {
	t, ref, err := jobRef(c)
	if err != nil {
		return err
	}
	result, err := jobs.Kill(c.Context, t, t.Client(), ref)
	if err != nil {
		return err
	}
	return printJob(c, result)
}

func printJob(c *cli.Context, r api.Result) error {
	err := printResult(c, r)
	switch {
	case r.Running || c.Bool("json"):
	case r.Error != "":
		note("%s", r.Error)
	default:
		note("job %s ended: %s", r.JobID, api.Run{ExitCode: &r.ExitCode, TimedOut: r.TimedOut}.Outcome())
	}
	return err
}
