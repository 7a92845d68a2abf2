package api

import (
	"time"

	"spillway/spill"
)

// Command is a command to run. Durations are in seconds.
type Command struct {
	Command       string            `json:"command,omitempty"`
	Argv          []string          `json:"argv,omitempty"`
	Cwd           string            `json:"cwd,omitempty"`
	Env           map[string]string `json:"env,omitempty"`
	Timeout       float64           `json:"timeout,omitempty"`
	MaxOutputSize int               `json:"max_output_size,omitempty"`
	Spill         *bool             `json:"spill,omitempty"`
	SpillDir      string            `json:"spill_dir,omitempty"`
	Merge         bool              `json:"merge,omitempty"`
	Redact        *bool             `json:"redact,omitempty"`
	Subject       string            `json:"data_subject_id,omitempty"`
	Wait          float64           `json:"wait,omitempty"`
	Until         string            `json:"until,omitempty"`
}

// Result is the supervisor's reply, which goes on the wire as it is.
type Result = spill.Result

// Spilled is the reply to posted output.
type Spilled = spill.Spilled

// Seconds converts a duration from the wire. One too long to represent is a century.
func Seconds(seconds float64) time.Duration {
	const century = 100 * 365 * 24 * 3600
	return time.Duration(max(-century, min(seconds, century)) * float64(time.Second))
}

// Job is a command that went on after its reply.
type Job struct {
	ID string `json:"job_id"`
	Run
	StdoutArtifact string `json:"stdout_artifact,omitempty"`
	StderrArtifact string `json:"stderr_artifact,omitempty"`
}

// JobQuery selects jobs.
type JobQuery struct {
	Subject string `json:"data_subject_id,omitempty"`
}

// JobList is newest first.
type JobList struct {
	Jobs []Job `json:"jobs"`
}

// JobRef names a job, and the budget of the reply.
type JobRef struct {
	ID            string `json:"job_id"`
	MaxOutputSize int    `json:"max_output_size,omitempty"`
}

// JobWait waits until the job ends, its new output matches Until, or Wait has passed.
type JobWait struct {
	JobRef
	Wait  *float64 `json:"wait,omitempty"`
	Until string   `json:"until,omitempty"`
}
