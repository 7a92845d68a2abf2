package mcp

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/shim"
	"spillway/spill"
)

// defaultWait is under the minute that harnesses allow a tool call.
const defaultWait = 50 * time.Second

type command struct {
	Command       string            `json:"command" jsonschema:"the shell line to run, in bash"`
	Cwd           string            `json:"cwd,omitempty" jsonschema:"the directory to run in; by default the workspace"`
	Env           map[string]string `json:"env,omitempty" jsonschema:"variables to add to the environment"`
	Timeout       float64           `json:"timeout,omitempty" jsonschema:"seconds after which the command is stopped; by default never"`
	Wait          float64           `json:"wait,omitempty" jsonschema:"seconds to wait before the command goes on as a job; by default 50"`
	Until         string            `json:"until,omitempty" jsonschema:"a regular expression; once a line matches, the command goes on as a job"`
	Merge         bool              `json:"merge,omitempty" jsonschema:"take stderr into stdout, in order"`
	MaxOutputSize int               `json:"max_output_size,omitempty" jsonschema:"bytes to show of each stream; by default 10000"`
}

type jobRef struct {
	JobID string `json:"job_id" jsonschema:"the id that execute_command gave"`
}

type jobWait struct {
	jobRef
	Wait  *float64 `json:"wait,omitempty" jsonschema:"seconds to wait at most; by default 50"`
	Until string   `json:"until,omitempty" jsonschema:"a regular expression; answer once a new line matches"`
}

func (s *server) addCommandTools(tools *sdk.Server) {
	add(tools, "execute_command", doesAnything,
		"Run a shell command. Small output comes back whole. Big output is saved, and comes back as its start, the lines that most "+
			"likely explain a failure, its end, and the log's path. A command that runs long goes on as a job: follow it with wait_job. "+
			"For a server, set until to its ready line. There is no terminal, and no state carries over between calls.", s.execute)
	add(tools, "wait_job", reads,
		"Wait for a job. While it runs, this gives only output not yet shown. Once it has ended, it gives the exit code and a preview of all its output.",
		s.waitJob)
	add(tools, "kill_job", destroys, "Stop a job and every process that it started.", s.killJob)
	add(tools, "list_jobs", reads, "List jobs, newest first, with their commands and how they ended.", s.listJobs)
}

func (s *server) execute(ctx context.Context, in command) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.closing, cancel)()
	spec := spill.Spec{
		Output: spill.Output{Budget: in.MaxOutputSize, Subject: s.subject, Text: true},
		Shell:  in.Command, Env: in.Env, Merge: in.Merge,
		Timeout: api.Seconds(in.Timeout), Wait: cmp.Or(api.Seconds(in.Wait), defaultWait), Until: in.Until,
	}
	var err error
	if spec.Cwd, err = filepath.Abs(in.Cwd); err != nil {
		return "", err
	}
	s.target.Revive(ctx)
	return describe(shim.Start(ctx, shim.Request{Spec: spec, Target: s.target}, shim.Process{Tethered: true}))
}

func (s *server) waitJob(ctx context.Context, in jobWait) (string, error) {
	wait := cmp.Or(in.Wait, new(defaultWait.Seconds()))
	return describe(shim.WaitJob(ctx, s.target, s.daemon, api.JobWait{JobRef: api.JobRef{ID: in.JobID}, Wait: wait, Until: in.Until}))
}

func (s *server) killJob(ctx context.Context, in jobRef) (string, error) {
	return describe(shim.KillJob(ctx, s.target, s.daemon, api.JobRef{ID: in.JobID}))
}

func (s *server) listJobs(ctx context.Context, _ struct{}) (string, error) {
	reply, err := client.Call(ctx, s.daemon, api.ListJobs, api.JobQuery{Subject: s.subject})
	var lines []string
	for _, job := range reply.Jobs {
		lines = append(lines, fmt.Sprintf("%s  %s  %s  %.100q", job.ID, job.Outcome(), job.Cwd, job.Command))
	}
	return page(lines, "jobs"), err
}

// page keeps a list within the budget.
func page(lines []string, what string) string {
	var text strings.Builder
	for i, line := range lines {
		if text.Len()+len(line) > spill.DefaultBudget-100 {
			fmt.Fprintf(&text, "[more %s follow these %d; narrow the request]\n", what, i)
			break
		}
		text.WriteString(line + "\n")
	}
	return cmp.Or(text.String(), "no "+what)
}

// describe puts the status first, where no cut by the harness can take it.
func describe(r api.Result, err error) (string, error) {
	var text strings.Builder
	switch {
	case r.Running && r.JobID != "":
		fmt.Fprintf(&text, "running: true\njob_id: %s\n", r.JobID)
	case !r.Running:
		fmt.Fprintf(&text, "exit_code: %d\n", r.ExitCode)
	}
	if r.TimedOut {
		text.WriteString("timed_out: true\n")
	}
	for _, field := range [][2]string{{"error", r.Error}, {"stdout_artifact", r.StdoutArtifact}, {"stderr_artifact", r.StderrArtifact}} {
		if field[1] != "" {
			fmt.Fprintf(&text, "%s: %s\n", field[0], field[1])
		}
	}
	for _, stream := range [][2]string{{"stdout", r.Stdout}, {"stderr", r.Stderr}} {
		if stream[1] != "" {
			fmt.Fprintf(&text, "--- %s ---\n%s\n", stream[0], strings.TrimSuffix(stream[1], "\n"))
		}
	}
	return text.String(), err
}
