package mcp

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"spillway/daemon/api"
	"spillway/daemon/supervisor"
	"spillway/spill"
)

// defaultWait, in seconds, is under the minute that harnesses allow a tool call.
const defaultWait = 50.0

func (s *server) addCommandTools() {
	add(s, "execute_command", doesAnything,
		"Run a shell command. Small output comes back whole. Big output is saved, and comes back as its start, the lines that most "+
			"likely explain a failure, its end, and the log's path. A command that runs long goes on as a job: follow it with wait_job. "+
			"For a server, set until to its ready line. For a REPL, a debugger or a prompt, set tty. No state carries over between calls.", s.execute)
}

func (s *server) execute(ctx context.Context, in spill.Request) (string, api.Result, error) {
	ctx, release := commandContext(ctx, in.Wait)
	defer release()
	in.Subject, in.Session, in.MaxOutputSize = s.Subject, s.Session, s.outputBudget(in.MaxOutputSize)
	var err error
	if in.Cwd, err = s.workDir.resolve(in.Cwd); err != nil {
		return "", api.Result{}, err
	}
	in.SharedBudget = true
	task := supervisor.Task{Spec: spill.Spec{Request: in, Text: true, DefaultWait: defaultWait}, Target: s.target}
	return describe(supervisor.Start(ctx, task, supervisor.Process{Tethered: true}))
}

// outputBudget is what a reply's budget leaves for both streams, after the lines that describe adds.
// The budget is the whole reply's, because Codex cuts the middle out of one that passes 12,000 bytes.
func (s *server) outputBudget(asked int) int {
	const ownLines = 400
	budget := cmp.Or(asked, s.Budget, spill.DefaultBudget)
	if budget < 0 || budget > spill.MaxBudget {
		return budget // it is refused, with the caller's own number
	}
	return budget - min(ownLines, budget/4)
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
	field := func(name string, value any, applies bool) {
		if applies {
			fmt.Fprintf(&text, "%s: %v\n", name, value)
		}
	}
	field("running", true, r.Running && r.JobID != "")
	field("exit_code", r.ExitCode, !r.Running)
	field("job_id", r.JobID, r.JobID != "" && (r.Running || r.Background))
	field("background", true, r.Background)
	field("timed_out", true, r.TimedOut)
	if r.Matched != nil {
		field("matched", *r.Matched, true)
	}
	if r.Offset != nil {
		field("offset", *r.Offset, true)
	}
	field("error", r.Error, r.Error != "")
	// A preview has its own pointer.
	field("stdout_artifact", r.StdoutArtifact, !strings.Contains(r.Stdout, r.StdoutArtifact))
	field("stderr_artifact", r.StderrArtifact, !strings.Contains(r.Stderr, r.StderrArtifact))
	for _, stream := range [][2]string{{"stdout", r.Stdout}, {"stderr", r.Stderr}} {
		if stream[1] != "" {
			fmt.Fprintf(&text, "--- %s ---\n%s\n", stream[0], strings.TrimSuffix(stream[1], "\n"))
		}
	}
	return text.String(), r, err
}
