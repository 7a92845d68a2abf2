package cli

import (
	"cmp"
	"errors"
	"math"
	"os"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/deliver"
	"spillway/spill/history"
)

func jobCommand() *cli.Command {
	return &cli.Command{
		Name:  "job",
		Usage: "follow and talk to commands that are still running; JOB is an id, or \"last\"",
		Subcommands: []*cli.Command{
			{Name: "list", Usage: "list jobs: this session's first, and then the newest", Flags: []cli.Flag{jsonFlag()}, Action: withJobs(listJobs)},
			{
				Name: "wait", Usage: "print a job's new output, and its status once it has ended", ArgsUsage: "JOB",
				Flags: waitFlags("when the job ends"), Action: withJobs(waitJob),
			},
			{
				Name: "follow", Usage: "print all of a job's output as it comes", ArgsUsage: "JOB",
				Flags: []cli.Flag{offsetFlag(), jsonFlag()}, Action: withJobs(followJob),
			},
			sendCommand(), screenCommand(), signalCommand(),
			{
				Name: "kill", Usage: "stop a job and all its processes", ArgsUsage: "JOB",
				Flags: []cli.Flag{offsetFlag(), budgetFlag(), jsonFlag()}, Action: withJobs(killJob),
			},
		},
	}
}

// withJobs is withClient, but a guest first tells the daemon of any job whose supervisor was killed.
func withJobs(action func(*cli.Context, *client.Client) error) cli.ActionFunc {
	return withClient(func(c *cli.Context, daemon *client.Client) error {
		if t, err := target(c); err == nil {
			deliver.CatchUp(t)
		}
		return action(c, daemon)
	})
}

func offsetFlag() cli.Flag {
	return &cli.Int64Flag{Name: "offset", Usage: "start at an earlier reply's offset, a number `N`; 0 gives everything", DefaultText: "none"}
}

func waitFlags(byDefault string) []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "wait", Aliases: []string{"timeout"}, Usage: "answer after `DURATION` at the latest (default: " + byDefault + ")"},
		&cli.StringFlag{Name: "until", Usage: "answer once a new line matches `REGEXP`"},
		offsetFlag(), budgetFlag(), jsonFlag(),
	}
}

func listJobs(c *cli.Context, daemon *client.Client) error {
	reply, err := client.Call(c.Context, daemon, api.ListJobs, api.JobQuery{Subject: c.String("subject"), Session: c.String("session")})
	if err != nil {
		return err
	}
	return list(c, "jobs", reply.Jobs, "JOB STATUS AGE DIRECTORY COMMAND", func(j api.Job) []string {
		if j.Erased {
			return []string{j.ID, j.Outcome(), "-", "-", "-"}
		}
		return []string{j.ID, j.Status(), humanize.Time(j.StartedAt), j.Cwd, history.Brief(j.Command)}
	})
}

func jobName(c *cli.Context) api.JobName {
	cwd, _ := workingDir() // a directory that is gone has no jobs
	return api.JobName{ID: c.Args().First(), Session: c.String("session"), Subject: c.String("subject"), Cwd: cwd}
}

// jobRequest reads the first operand, and those of waitFlags that the command has.
func jobRequest(c *cli.Context, leastArgs, mostArgs int) (request api.JobWait, err error) {
	room, badBudget := budget(c)
	wait, badWait := duration(c, "wait")
	request = api.JobWait{JobRef: api.JobRef{JobName: jobName(c), MaxOutputSize: room}, Until: c.String("until")}
	if c.IsSet("wait") {
		request.Wait = new(wait.Seconds())
	}
	if c.IsSet("offset") {
		request.Offset = new(c.Int64("offset"))
	}
	return request, cmp.Or(wantArgs(c, leastArgs, mostArgs), badBudget, badWait)
}

func waitJob(c *cli.Context, daemon *client.Client) error {
	request, err := jobRequest(c, 1, 1)
	if err != nil {
		return err
	}
	request.Wait = cmp.Or(request.Wait, new(float64(math.MaxInt32)))
	result, err := daemon.WaitJob(c.Context, request)
	return endWithJob(c, result, err)
}

func followJob(c *cli.Context, daemon *client.Client) error {
	if err := wantArgs(c, 1, 1); err != nil {
		return err
	}
	for piece, err := range daemon.FollowJob(c.Context, api.JobFollow{JobName: jobName(c), Offset: c.Int64("offset")}) {
		switch {
		case err != nil || !piece.Running:
			return endWithJob(c, piece, err)
		case c.Bool("json"):
			err = printJSON(piece)
		default:
			err = errors.Join(writeText(os.Stdout, piece.Stdout), writeText(os.Stderr, piece.Stderr))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func killJob(c *cli.Context, daemon *client.Client) error {
	request, err := jobRequest(c, 1, 1)
	if err != nil {
		return err
	}
	result, err := client.Call(c.Context, daemon, api.KillJob, request.JobRef)
	if err == nil {
		return printJob(c, result)
	}
	// Whoever can reach a job's files may stop it with no daemon, as in a sandbox that forbids sockets.
	_, answered := errors.AsType[*api.Error](err)
	if t, bad := target(c); bad == nil && !answered && deliver.StopJob(t, request.ID) {
		note("job %s was told to stop; its output and status need the daemon: %v", request.ID, err)
		return nil
	}
	return err
}

// endWithJob prints a reply about a job, and exits with the job's status.
func endWithJob(c *cli.Context, result api.Result, err error) error {
	if err == nil {
		err = printJob(c, result)
	}
	if err != nil {
		return err
	}
	return status(result.Status)
}

func printJob(c *cli.Context, r api.Result) error {
	if c.Bool("json") {
		return printJSON(r)
	}
	err := printStreams(r)
	switch outcome := (api.Run{ExitCode: &r.ExitCode, TimedOut: r.TimedOut}).Outcome(); {
	case r.Running && slices.Contains([]string{"send", "signal"}, c.Command.Name): // in a conversation, no news means that it goes on
	case r.Running:
		noteRunning(r)
	case r.Error != "":
		note("%s", r.Error)
	case r.Background:
		note("job %[1]s: its command ended with %[2]s, and left processes running; stop them with `spillway job kill %[1]s`", r.JobID, outcome)
	default:
		note("job %s ended: %s", r.JobID, outcome)
	}
	return err
}
