package api

import "spillway/spill"

// Command is a command to run, with its settings.
type Command = spill.Request

// Result is the supervisor's reply, which goes on the wire as it is.
type Result = spill.Result

// SpillQuery is the query string of a spill, whose body is the output.
type SpillQuery struct {
	// Name stands for the command in the history. With ExitCode it chooses the preview's layout.
	Name          string `json:"name,omitempty"`
	ExitCode      *int   `json:"exit_code,omitempty"`
	MaxOutputSize int    `json:"max_output_size,omitempty"`
	Spill         *bool  `json:"spill,omitempty"`
	SpillDir      string `json:"spill_dir,omitempty"`
	Redact        *bool  `json:"redact,omitempty"`
	Subject       string `json:"data_subject_id,omitempty"`
	Session       string `json:"session,omitempty"`
}

// Spilled is the reply to posted output.
type Spilled = spill.Spilled
