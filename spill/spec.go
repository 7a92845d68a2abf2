// Package spill runs a command and turns each of its output streams into a reply:
// the output itself if it is small, and otherwise a log file and a preview.
package spill

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"spillway/spill/logdir"
)

// The budget is the size of a stream's reply, in bytes.
const (
	DefaultBudget = 10_000
	MaxBudget     = 16 << 20
)

// DirVariable names the folder for logs when the caller names none.
const DirVariable = "PRAISONAI_TOOL_OUTPUT_DIR"

// Output says what becomes of a stream.
type Output struct {
	Budget int // 0 means DefaultBudget
	// Whole, if larger than Budget, is the size up to which a successful command's output still passes whole.
	Whole    int
	NoSpill  bool
	NoRedact bool
	// Dir takes the log in place of the store.
	Dir     string
	Subject string
	// MaxLines is set if the reply goes to a reader that cuts it past so many.
	MaxLines int
	// Of is the command behind a captured stream, if that is known.
	Of Finished
	// Text is set if the reply must be valid UTF-8. Other output is then saved, however small.
	Text bool
}

// Finished is a command that someone else ran.
type Finished struct {
	Command  string
	ExitCode *int
}

// Spec is a command, and what becomes of its output.
type Spec struct {
	Output
	// Exactly one of Shell and Argv is set.
	Shell string
	Argv  []string
	// Label stands for the command in the list of logs, if that is only a wrapper.
	Label string
	Cwd   string
	// Env is laid over the supervisor's environment.
	Env     map[string]string
	Merge   bool
	Timeout time.Duration
	// Wait and Until each end the wait for the reply. A command still running then is a job.
	Wait  time.Duration
	Until string
}

// Host is what a supervisor needs from the program around it.
type Host interface {
	// Folders yields the places for logs, best first.
	Folders(yield func(logdir.Folder) bool)
	Limits() logdir.Limits
	// Announce tells the index of a log, and returns the best path to it that opens now.
	// stray says why the index will not have the log, which the preview then tells.
	Announce(log *logdir.Writer, stage Stage) (pointer string, stray error)
}

// Stage is how far a log is when it is announced.
type Stage int

// Nobody sees the pointer of a log that ends after its reply, so that is no reason to start a daemon.
const (
	Live Stage = iota
	Done
	DoneUnseen
)

// Process connects a command to its caller.
type Process struct {
	Stdin *os.File
	// Reply is called once. If it fails, the output is saved instead.
	Reply func(Result) error
	// HandOff starts a process that outlives this one and calls Drain.
	HandOff func(pipes []*os.File) (pointer string, err error)
	// Guard is the argument that makes this executable call Abandon with the next two.
	Guard string
	// Echo, if set, is given the first of each stream while the command runs long. The reply then holds only the rest.
	Echo *[2]io.Writer
}

func (o Output) budget() int { return cmp.Or(o.Budget, DefaultBudget) }

// Check refuses settings that make no sense.
func (o Output) Check() error {
	if o.Budget < 0 || o.Budget > MaxBudget {
		return fmt.Errorf("max_output_size must be from 1 to %d bytes, or 0 for the default, not %d", MaxBudget, o.Budget)
	}
	return nil
}

// Check refuses a command that cannot be what its caller meant.
func (s Spec) Check() error {
	switch {
	case s.Shell != "" && len(s.Argv) > 0:
		return errors.New("give either a shell command or argv, not both")
	case strings.TrimSpace(s.Shell) == "" && (len(s.Argv) == 0 || s.Argv[0] == ""):
		return errors.New("the command is empty")
	case strings.ContainsRune(s.Shell+strings.Join(s.Argv, ""), 0):
		return errors.New("the command holds a NUL")
	case s.Timeout < 0:
		return fmt.Errorf("timeout cannot be negative (%v)", s.Timeout)
	case s.Wait < 0:
		return fmt.Errorf("wait cannot be negative (%v)", s.Wait)
	case s.NoSpill && s.MayBecomeJob():
		return errors.New("wait and until need spill, because a job's output goes to its logs")
	}
	for name, value := range s.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			return fmt.Errorf("env cannot hold the variable %q: a name has no \"=\", and neither it nor its value a NUL", name)
		}
	}
	if _, err := regexp.Compile(s.Until); err != nil {
		return fmt.Errorf("until: %w", err)
	}
	return s.Output.Check()
}

// MayBecomeJob reports whether the command may outlive its reply.
func (s Spec) MayBecomeJob() bool { return s.Wait > 0 || s.Until != "" }
