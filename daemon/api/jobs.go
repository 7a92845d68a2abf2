package api

import "spillway/spill/control"

// Job is a run whose processes went on after its reply. One whose subject was erased has only its ID, Running and Erased.
type Job struct {
	ID string `json:"job_id"`
	Run
	StdoutArtifact     string `json:"stdout_artifact,omitempty"`
	StderrArtifact     string `json:"stderr_artifact,omitempty"`
	BackgroundArtifact string `json:"background_artifact,omitempty"`
	TTY                bool   `json:"tty,omitempty"`
	// Background is set if the command has ended, and the job runs on in processes that it started.
	Background bool `json:"background,omitempty"`
	Erased     bool `json:"erased,omitempty"`
	// OtherSession is set if the caller named its session, and the job is not of that.
	OtherSession bool `json:"other_session,omitempty"`
}

// Outcome says in a few words whether the job runs, or how it ended.
func (j Job) Outcome() string {
	switch {
	case j.Erased:
		return "running, erased"
	case j.Background:
		return "running in background"
	}
	return j.Run.Outcome()
}

// Status is the Outcome, with a mark for another session's job.
func (j Job) Status() string {
	if j.OtherSession {
		return j.Outcome() + " (other session)"
	}
	return j.Outcome()
}

// JobQuery selects jobs by their subject, and names the caller's session.
type JobQuery struct {
	Subject string `json:"data_subject_id,omitempty"`
	Session string `json:"session,omitempty"`
}

// JobList has the jobs of the caller's session first, and is otherwise newest first.
type JobList struct {
	Jobs []Job `json:"jobs"`
}

// LastJob names the newest job of the caller's session or, with no session, of its directory if that has one.
const LastJob = "last"

// JobName names a job, and its caller.
type JobName struct {
	ID string `json:"job_id"`
	// Session also says whose place in the job's output to go on from. Subject and Cwd matter only to LastJob.
	Session string `json:"session,omitempty"`
	Subject string `json:"data_subject_id,omitempty"`
	Cwd     string `json:"cwd,omitempty"`
}

// JobRef names a job, and says what the reply is to hold of its output.
type JobRef struct {
	JobName
	// Offset is that of an earlier reply, or 0 for all the output. Without it, the reply has what the session has not yet been shown.
	Offset        *int64 `json:"offset,omitempty"`
	MaxOutputSize int    `json:"max_output_size,omitempty"`
	// SharedBudget makes MaxOutputSize the budget of both streams together.
	SharedBudget bool `json:"shared_budget,omitempty"`
}

// JobWait waits until the job's command ends, its new output matches Until, or Wait has passed.
type JobWait struct {
	JobRef
	Wait  *float64 `json:"wait,omitempty"`
	Until string   `json:"until,omitempty"`
	// AnyOutput also ends the wait as soon as there is any new output.
	AnyOutput bool `json:"any_output,omitempty"`
}

// JobSend writes to a job's input, and then waits as JobWait does. With no Until, it waits only until the job has gone quiet.
type JobSend struct {
	JobWait
	// Text is followed by a newline, unless it ends in one, or NoNewline is set, or Keys follow it.
	Text      string   `json:"text,omitempty"`
	NoNewline bool     `json:"no_newline,omitempty"`
	Keys      []string `json:"keys,omitempty"`
	EOF       bool     `json:"eof,omitempty"`
}

// JobSignal sends a signal, by its name or number, and then waits as JobSend does.
type JobSignal struct {
	JobWait
	Signal string `json:"signal"`
}

// JobFollow streams a job's output from an offset, as lines of JSON. Each is a Result, and the last has the job's status.
type JobFollow struct {
	JobName
	Offset int64 `json:"offset,omitempty"`
}

// JobScreen is what a job's terminal shows.
type JobScreen struct {
	ID string `json:"job_id"`
	control.Screen
}

// AttachProtocol is what a request to AttachPath upgrades to: that of package control. The request describes its job in UploadHeader.
const AttachProtocol = "spillway-job"
