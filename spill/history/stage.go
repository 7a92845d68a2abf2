package history

// MaxStages is how many stages a run's record keeps. Those with a log are the last to go, and then those that failed.
const MaxStages = 24

// Stage is one of the commands in a shell line: at its top level, or in a pipeline.
type Stage struct {
	// Command is masked, and shortened by Brief.
	Command string `json:"command"`
	// ExitCode is as the shell has it, so 128+N for signal N. It is nil if the stage has not ended by itself.
	ExitCode *int `json:"exit_code,omitempty"`
	// Failed is false for a status that is an answer, such as grep's 1.
	Failed  bool    `json:"failed,omitempty"`
	Finding Finding `json:"finding,omitempty"`
	// Log names the log of what it sent to its filter, if that was kept, and Lines counts what it sent.
	Log   string `json:"log,omitempty"`
	Lines int64  `json:"lines,omitempty"`
	// FilterKeepsEnd is set if the filter shows the last lines, as tail does.
	FilterKeepsEnd bool `json:"filter_keeps_end,omitempty"`
}

// Finding is what a reply has to say about a stage, which the line's own output and status do not.
type Finding string

// The findings. Stored records hold these words.
const (
	FailedInPipe Finding = "failed_in_pipe" // and the line's status is the same, as under pipefail
	HiddenByPipe Finding = "hidden_by_pipe"
	HiddenByLine Finding = "hidden_by_line" // as in `CMD; echo done`
	// FailedUnread is a failure well after the filter had stopped reading, which may be its cause.
	FailedUnread Finding = "failed_unread"
	Filtered     Finding = "filtered" // a slow success, of which the filter dropped lines
	CutShort     Finding = "cut_short"
	Stopped      Finding = "stopped"
	StillRunning Finding = "running"
)

// FailedStage returns the last stage that failed, or nil.
func (e *End) FailedStage() (last *Stage) {
	for i, stage := range e.Stages {
		if stage.Failed && stage.ExitCode != nil {
			last = &e.Stages[i]
		}
	}
	return last
}
