package api

import (
	"fmt"
	"time"
)

// LastLog stands for the newest log, wherever a log is named.
const LastLog = "last"

// RecordHeader carries an uploaded log's side record, as base64 of its JSON.
const RecordHeader = "Spillway-Record"

// Run is the command behind a log or a job.
type Run struct {
	Subject   string    `json:"data_subject_id"`
	Command   string    `json:"command"`
	Cwd       string    `json:"cwd"`
	StartedAt time.Time `json:"started_at"`
	// Duration is in seconds.
	Duration float64 `json:"duration"`
	Running  bool    `json:"running"`
	// ExitCode is null while the command runs, and if its end is unknown.
	ExitCode *int `json:"exit_code"`
	TimedOut bool `json:"timed_out"`
}

// Outcome says in a word or two how the command ended.
func (r Run) Outcome() string {
	switch {
	case r.Running:
		return "running"
	case r.TimedOut:
		return "timeout"
	case r.ExitCode == nil:
		return "-"
	case *r.ExitCode < 0:
		return fmt.Sprintf("signal %d", -*r.ExitCode)
	}
	return fmt.Sprintf("exit %d", *r.ExitCode)
}

// Log is a log's metadata.
type Log struct {
	ID string `json:"id"`
	Run
	Source string `json:"source_observation_id"`
	Stream string `json:"stream"`
	Bytes  int64  `json:"bytes"`
	// Dropped counts the bytes of output that the log does not hold.
	Dropped int64 `json:"dropped,omitempty"`
	Masked  int   `json:"masked"`
	// Path is in the mount if there is one, and otherwise the plain file.
	Path  string `json:"path"`
	JobID string `json:"job_id,omitempty"`
}

// LogQuery selects a page of logs. Its zero fields filter nothing.
type LogQuery struct {
	Subject string `json:"data_subject_id,omitempty"`
	// Cwd selects commands that ran in this folder or below it.
	Cwd    string `json:"cwd,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Since is in seconds before now.
	Since float64 `json:"since,omitempty"`
	After string  `json:"after,omitempty"`
	Limit int     `json:"limit,omitempty"`
}

// LogList is newest first, and has Next only if more match.
type LogList struct {
	Logs []Log   `json:"logs"`
	Next *Cursor `json:"next,omitempty"`
}

// LogRef names a log by its id, LastLog or a pointer. Subject, if set, must own it.
type LogRef struct {
	Log     string `json:"log,omitempty"`
	Subject string `json:"data_subject_id,omitempty"`
}

// Span is a range of lines or of bytes, such as "400-450" or "400-".
type Span struct {
	Lines string `json:"lines,omitempty"`
	Bytes string `json:"bytes,omitempty"`
}

// Read asks for part of a log.
type Read struct {
	LogRef
	Span
	MaxOutputSize int `json:"max_output_size,omitempty"`
}

// ReadReply has Next only if the range did not fit.
type ReadReply struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	Next *Span  `json:"next,omitempty"`
}

// Grep searches one log or, if none is named, all of a subject's.
type Grep struct {
	LogRef
	Pattern       string `json:"pattern"`
	IgnoreCase    bool   `json:"ignore_case,omitempty"`
	Fixed         bool   `json:"fixed,omitempty"`
	Context       int    `json:"context,omitempty"`
	MaxMatches    int    `json:"max_matches,omitempty"`
	From          string `json:"from,omitempty"`
	MaxOutputSize int    `json:"max_output_size,omitempty"`
}

// GrepReply has Next, the From of the next request, only if more match.
type GrepReply struct {
	Text    string `json:"text"`
	Matches int    `json:"matches"`
	Next    string `json:"next,omitempty"`
}

// LogLimits is a project's allowance for logs.
type LogLimits struct {
	MaxLogBytes int64 `json:"max_log_bytes"`
	MaxBytes    int64 `json:"max_bytes"`
	MaxAgeHours int64 `json:"max_age_hours"`
}

// SetLogLimits only reads them if Set is nil.
type SetLogLimits struct {
	Set *LogLimits `json:"set,omitempty"`
}

// LogUse is the allowance, and how much of it is used.
type LogUse struct {
	LogLimits
	UsedBytes int64 `json:"used_bytes"`
	UsedLogs  int64 `json:"used_logs"`
}

// Adopt is a supervisor's notice that a log has a side record in Folder.
type Adopt struct {
	Folder string `json:"folder"`
	Name   string `json:"name"`
}
