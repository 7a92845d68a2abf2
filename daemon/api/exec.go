package api

import "spillway/spill"

// Command is a command to run, with its settings.
type Command = spill.Request

// Result is the supervisor's reply, which goes on the wire as it is.
type Result = spill.Result

// Spilled is the reply to posted output.
type Spilled = spill.Spilled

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
