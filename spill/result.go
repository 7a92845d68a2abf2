package spill

import (
	"fmt"
	"strings"

	"spillway/spill/logdir"
	"spillway/spill/proc"
)

// The statuses that are not the command's own, as timeout(1) has them.
const (
	StatusTimedOut   = 124
	StatusFailed     = 125
	StatusCannotRun  = 126
	StatusNotFound   = 127
	statusSignalBase = 128
)

// Result is the reply to a command.
type Result struct {
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	// ExitCode is -N for signal N, and -1 for a timeout, a failure to start, or a command that has not ended.
	ExitCode      int     `json:"exit_code"`
	Success       bool    `json:"success"`
	ExecutionTime float64 `json:"execution_time"`
	// StdoutArtifact and StderrArtifact are the paths of the streams that were saved.
	StdoutArtifact string `json:"stdout_artifact,omitempty"`
	StderrArtifact string `json:"stderr_artifact,omitempty"`
	// BackgroundArtifact takes what background processes write after the reply.
	BackgroundArtifact string `json:"background_artifact,omitempty"`
	TimedOut           bool   `json:"timed_out"`
	Error              string `json:"error,omitempty"`
	Running            bool   `json:"running,omitempty"`
	JobID              string `json:"job_id,omitempty"`
	// Background is set if the command has ended, and processes that it started still run.
	Background bool `json:"background,omitempty"`
	// Matched is set in the reply to an until.
	Matched *bool `json:"matched,omitempty"`
	// Offset is set for a job. It counts the bytes of output that have been covered, and a reader may pass it back to get what follows.
	Offset *int64 `json:"offset,omitempty"`
	// Stages is set for a shell line that was observed.
	Stages []Stage `json:"stages,omitempty"`
	// Status is what a shell should see.
	Status int `json:"status"`
}

// Stage is one of the commands in a shell line.
type Stage struct {
	Command string `json:"command"`
	// ExitCode is 128+N for signal N, and null for a stage that was stopped or still runs.
	ExitCode *int `json:"exit_code"`
	// Failed is false for a status that is an answer, such as grep's 1, and for a broken pipe.
	Failed bool `json:"failed,omitempty"`
	// Artifact is the path of what it sent to its filter, if that was saved.
	Artifact string `json:"artifact,omitempty"`
}

// Ended returns the result of a command that ran and ended.
func Ended(exitCode int, timedOut bool) Result {
	r := Result{ExitCode: exitCode, Success: exitCode == 0, Status: exitCode}
	switch {
	case timedOut:
		r = Result{ExitCode: -1, TimedOut: true, Status: StatusTimedOut}
	case exitCode < 0:
		r.Status = statusSignalBase - exitCode
	}
	return r
}

// StillRunning returns the result of a job that has not ended.
func StillRunning(job string) Result { return Result{ExitCode: -1, Running: true, JobID: job} }

func notStarted(argv []string, err error, mask func(string) string) Result {
	program := argv[0]
	r := Result{ExitCode: -1, Status: StatusCannotRun, Error: fmt.Sprintf("cannot run %q: %v", program, logdir.Cause(err))}
	if proc.NotFound(err) {
		r.Status = StatusNotFound
		if strings.ContainsAny(program, " \t\n|&;<>=$") {
			r.Error += "; for a shell line, use -c: spillway run -c " + Quote(strings.Join(argv, " "))
		}
	}
	r.Error = mask(r.Error)
	r.Stderr = "spillway: " + r.Error + "\n"
	return r
}

// Spilled is the reply to a stream that came without a command.
type Spilled struct {
	Preview  string `json:"preview"`
	Artifact string `json:"artifact,omitempty"`
	Bytes    int64  `json:"bytes"`
	Lines    int64  `json:"lines"`
	// ReplyFile is the path of what Spec.ReplyFile asked for.
	ReplyFile string `json:"-"`
}
