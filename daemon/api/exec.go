package api

import "spillway/spill"

// Command is a command to run, with its settings.
type Command = spill.Request

// Result is the supervisor's reply, which goes on the wire as it is.
type Result = spill.Result

// Spilled is the reply to posted output.
type Spilled = spill.Spilled
