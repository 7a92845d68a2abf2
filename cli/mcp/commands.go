package mcp

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/jobs"
	"spillway/daemon/supervisor"
	"spillway/spill"
)

// defaultWait, in seconds, is under the minute that harnesses allow a tool call.
const defaultWait = 50.0

type jobRef struct {
	JobID string `json:"job_id" jsonschema:"the id that execute_command gave"`
}

type jobWait struct {
	jobRef
	Wait  *float64 `json:"wait,omitempty" jsonschema:"seconds to wait at most; by default 50"`
	Until string   `json:"until,omitempty" jsonschema:"a regular expression; answer once a new line matches"`
}

func (s *server) addCommandTools() {
	add(s, "execute_command", doesAnything,
		"Run a shell command. Small output comes back whole. Big output is saved, and comes back as its start, the lines that most "+
			"likely explain a failure, its end, and the log's path. A command that runs long goes on as a job: follow it with wait_job. "+
			"For a server, set until to its ready line. There is no terminal, and no state carries over between calls.", s.execute)
	add(s, "wait_job", reads,
		"Wait for a job. While it runs, this gives only output not yet shown. Once it has ended, it gives the exit code and a preview of all its output.",
		s.waitJob)
	add(s, "kill_job", destroys, "Stop a job and every process that it started.", s.killJob)
	add(s, "list_jobs", reads, "List jobs, newest first, with their commands and how they ended.", s.listJobs)
}

func (s *server) execute(ctx context.Context, in spill.Request) (string, api.Result, error) {
	ctx, release := commandContext(ctx, in.Wait)
	defer release()
	in.Subject, in.Session, in.Wait = s.Subject, s.Session, cmp.Or(in.Wait, defaultWait)
	in.MaxOutputSize = cmp.Or(in.MaxOutputSize, s.Budget)
	var err error
	if in.Cwd, err = s.workDir.resolve(in.Cwd); err != nil {
		return "", api.Result{}, err
	}
	task := supervisor.Task{Spec: spill.Spec{Request: in, Text: true}, Target: s.target}
	return describe(supervisor.Start(ctx, task, supervisor.Process{Tethered: true}))
}

func (s *server) waitJob(ctx context.Context, in jobWait) (string, api.Result, error) {
	wait := cmp.Or(in.Wait, new(defaultWait))
	return describe(jobs.Wait(ctx, s.target, s.daemon, api.JobWait{JobRef: api.JobRef{ID: in.JobID, MaxOutputSize: s.Budget}, Wait: wait, Until: in.Until}))
}

func (s *server) killJob(ctx context.Context, in jobRef) (string, api.Result, error) {
	return describe(jobs.Kill(ctx, s.target, s.daemon, api.JobRef{ID: in.JobID, MaxOutputSize: s.Budget}))
}

func (s *server) listJobs(ctx context.Context, _ struct{}) (string, api.JobList, error) {
	reply, err := client.Call(ctx, s.daemon, api.ListJobs, api.JobQuery{Subject: s.Subject})
	var lines []string
	for _, job := range reply.Jobs {
		lines = append(lines, fmt.Sprintf("%s  %s  %s  %.100q", job.ID, job.Outcome(), job.Cwd, job.Command))
	}
	return page(lines, "jobs"), reply, err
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
func describe(r api.Result, err error) (string, api.Result, error) {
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
	return text.String(), r, err
}
