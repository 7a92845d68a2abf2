package spill

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"time"

	"spillway/spill/retrieve"
	"spillway/spill/terminal"
)

// until looks for a request's Until in the command's output.
type until struct {
	pattern string
	// matches gets a signal at the first match, and matched is set once that was taken.
	matches chan struct{}
	matched bool
}

func (u *until) watching(to io.Writer) io.Writer {
	if u.pattern == "" {
		return to
	}
	return io.MultiWriter(to, retrieve.NewWatcher(regexp.MustCompile(u.pattern), u.matches))
}

// reportMatch tells a reply whether the output has matched.
func (s *supervisor) reportMatch(result *Result) {
	if s.spec.Until == "" {
		return
	}
	if result.Matched = new(s.until.matched || len(s.until.matches) > 0); !*result.Matched {
		silent := result.Running && !s.spec.TTY && s.printed() == 0
		s.stderr.notices = append(s.stderr.notices, NoMatchNotice(s.maskOutput(s.spec.Until), result.Running, silent))
	}
}

// NoMatchNotice is for a reply to until that did not match. Silent is set if a running command with no terminal has printed nothing.
func NoMatchNotice(pattern string, running, silent bool) string {
	switch {
	case silent:
		return fmt.Sprintf("[spillway: the wait ran out with no match for %.80q. Nothing was printed: many programs buffer their output unless they run with --tty]", pattern)
	case running:
		return fmt.Sprintf("[spillway: the wait ran out with no match for %.80q]", pattern)
	}
	return fmt.Sprintf("[spillway: the command ended with no match for %.80q]", pattern)
}

// printed counts the bytes of output so far.
func (p *pipeline) printed() (bytes int64) {
	for _, s := range p.streams {
		s.mu.Lock()
		bytes += s.bytes
		s.mu.Unlock()
	}
	return bytes
}

const (
	// QuietAfter is how long a job must print nothing to count as quiet.
	QuietAfter = 400 * time.Millisecond
	// QuietIfSilent is the same for one that has not begun to print.
	QuietIfSilent = 1500 * time.Millisecond
	// interactiveWait, in seconds, is the wait of a command that can be talked to, if its caller gave neither wait nor until.
	interactiveWait = 30
)

// awaitsPrompt reports whether the reply is due as soon as the command seems to want input.
func (s Spec) awaitsPrompt() bool {
	return s.MayBecomeJob() && (s.TTY || s.Input) && s.Wait == 0 && s.Until == ""
}

// wait is the seconds after which the command goes on as a job, or 0 for no limit.
func (s Spec) wait() float64 {
	if s.awaitsPrompt() {
		return cmp.Or(s.DefaultWait, interactiveWait)
	}
	return cmp.Or(s.Wait, s.DefaultWait)
}

// quietTimer tells how long the output has not grown.
type quietTimer struct {
	printed int64
	since   time.Time
}

// wantsInput reports whether the command has gone quiet. With a terminal, which a
// build may have only for its colours, it must also have printed a prompt, or take single keys.
func (s *supervisor) wantsInput(quiet *quietTimer) bool {
	if printed := s.printed(); printed != quiet.printed {
		*quiet = quietTimer{printed, time.Now()}
	}
	if lasted := time.Since(quiet.since); lasted < QuietAfter || quiet.printed == 0 && lasted < QuietIfSilent {
		return false
	}
	return s.spec.Input || !terminal.StateOf(s.input.file).ByLine || s.input.screen.AtPrompt()
}
