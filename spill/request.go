package spill

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// The budget is the size of a stream's reply, in bytes.
const (
	DefaultBudget = 10_000
	MaxBudget     = 16 << 20
)

// DefaultSubject owns what is stored without a subject.
const DefaultSubject = "local"

// MaxSession is the longest name of a session, in bytes.
const MaxSession = 256

// The variables that stand in for a request's fields.
const (
	DirVariable      = "PRAISONAI_TOOL_OUTPUT_DIR"
	NoRedactVariable = "SPILLWAY_NO_REDACT"
	SessionVariable  = "SPILLWAY_SESSION"
)

// Request is a command and its settings. It is the body of /v1/exec, and what the flags of
// `spillway run` fill in. A field with a jsonschema tag is also offered to models over MCP.
// Durations are in seconds, and a zero value means the default.
type Request struct {
	// Exactly one of Command and Argv is set.
	Command string   `json:"command,omitempty" jsonschema:"the shell line to run, in bash"`
	Argv    []string `json:"argv,omitempty"`

	Cwd     string            `json:"cwd,omitempty" jsonschema:"the directory to run in; by default the workspace"`
	Env     map[string]string `json:"env,omitempty" jsonschema:"variables to add to the environment"`
	Timeout float64           `json:"timeout,omitempty" jsonschema:"seconds after which the command is stopped; by default never"`
	Wait    float64           `json:"wait,omitempty" jsonschema:"seconds to wait before the command goes on as a job; by default 50, or with tty until it prompts"`
	Until   string            `json:"until,omitempty" jsonschema:"a regular expression; once a line matches, the command goes on as a job"`
	Merge   bool              `json:"merge,omitempty" jsonschema:"take stderr into stdout, in order"`
	TTY     bool              `json:"tty,omitempty" jsonschema:"run on a terminal, as one stream, for a program that prompts or buffers; talk to it with send_job"`
	Input   bool              `json:"input,omitempty" jsonschema:"keep standard input open for send_job, with no terminal"`
	Stdin   string            `json:"stdin,omitempty" jsonschema:"the command's whole standard input"`
	// AsWritten runs a shell line without observing its stages.
	AsWritten bool `json:"as_written,omitempty" jsonschema:"do not look into the line's pipes for hidden failures"`

	MaxOutputSize int `json:"max_output_size,omitempty" jsonschema:"bytes to show; by default 10000"`
	// SharedBudget makes MaxOutputSize the budget of both streams together.
	SharedBudget bool   `json:"shared_budget,omitempty"`
	Spill        *bool  `json:"spill,omitempty"`
	SpillDir     string `json:"spill_dir,omitempty"`
	Redact       *bool  `json:"redact,omitempty"`
	Subject      string `json:"data_subject_id,omitempty"`
	Session      string `json:"session,omitempty"`
}

// Budget is the most bytes to show of each stream.
func (r Request) Budget() int { return cmp.Or(r.MaxOutputSize, DefaultBudget) }

// Spills reports whether anything is saved or recorded.
func (r Request) Spills() bool { return r.Spill == nil || *r.Spill }

// Redacts reports whether secrets are masked in the output.
func (r Request) Redacts() bool {
	if r.Redact == nil {
		return !IsOn(NoRedactVariable)
	}
	return *r.Redact
}

// DataSubject is whose run and logs these are.
func (r Request) DataSubject() string { return cmp.Or(r.Subject, DefaultSubject) }

// MayBecomeJob reports whether the command may outlive its reply.
func (r Request) MayBecomeJob() bool {
	return r.Wait > 0 || r.Until != "" || r.Input || r.TTY && r.Spills()
}

// Check refuses a command that cannot be what its caller meant.
func (r Request) Check() error {
	switch {
	case r.Command != "" && len(r.Argv) > 0:
		return errors.New("give either a shell command or argv, not both")
	case strings.TrimSpace(r.Command) == "" && (len(r.Argv) == 0 || r.Argv[0] == ""):
		return errors.New("the command is empty")
	case strings.ContainsRune(r.Command+strings.Join(r.Argv, ""), 0):
		return errors.New("the command holds a NUL")
	case r.Timeout < 0:
		return fmt.Errorf("timeout cannot be negative (%v)", Seconds(r.Timeout))
	case r.Wait < 0:
		return fmt.Errorf("wait cannot be negative (%v)", Seconds(r.Wait))
	case !r.Spills() && r.MayBecomeJob():
		return errors.New("wait, until and input need spill, because a job's output goes to its logs")
	}
	for name, value := range r.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			return fmt.Errorf("env cannot hold the variable %q: a name has no \"=\", and neither it nor its value a NUL", name)
		}
	}
	if _, err := regexp.Compile(r.Until); err != nil {
		return fmt.Errorf("until: %w", err)
	}
	return r.CheckOutput()
}

// CheckOutput is the part of Check that also applies to output with no command.
func (r Request) CheckOutput() error {
	if r.MaxOutputSize < 0 || r.MaxOutputSize > MaxBudget {
		return fmt.Errorf("max_output_size must be from 1 to %d bytes, or 0 for the default, not %d", MaxBudget, r.MaxOutputSize)
	}
	return CheckSession(r.Session)
}

// CheckSession refuses what cannot be a session's name.
func CheckSession(name string) error {
	if len(name) > MaxSession || !fitsOneLine(name) {
		return fmt.Errorf("session must be one line of UTF-8, of at most %d bytes", MaxSession)
	}
	return nil
}

// CheckExitCode refuses what is neither an exit status nor minus the number of a signal. It takes nil, for an unknown one.
func CheckExitCode(code *int) error {
	if code != nil && (*code < -64 || *code > 255) {
		return fmt.Errorf("exit_code must be from 0 to 255, or -N for signal N, not %d", *code)
	}
	return nil
}

func fitsOneLine(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

// Seconds converts a request's duration. One too long to represent is a century.
func Seconds(seconds float64) time.Duration {
	const century = 100 * 365 * 24 * 3600
	return time.Duration(math.Round(max(-century, min(seconds, century)) * float64(time.Second)))
}
