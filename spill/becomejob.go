package spill

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"spillway/spill/terminal"
)

// replyAsJob replies while the command runs, unless that is being stopped.
func (s *supervisor) replyAsJob(hasReader bool) {
	// This may wait for a daemon, and the command may be stopped meanwhile.
	if s.follow(); s.stopped.Load() {
		return
	}
	s.replied = true
	close(s.repliedAsJob)
	result := StillRunning(s.run.ID)
	result.ExecutionTime = time.Since(s.run.Started).Seconds()
	parts := jobParts{streams: s.streams, signal: s.signal, input: s.input}
	if s.input != nil {
		parts.screen = s.input.screen
	}
	if s.job = startJob(s.recorder, s.jobHost, parts); s.job == nil {
		result.JobID = ""
		result.Error = fmt.Sprintf("the command runs on, but no job could be recorded for it; stop it with: kill %d", os.Getpid())
	}
	s.becameJob <- s.job.stopped()
	s.reportMatch(&result)
	findings := s.line.findings(s.line.running())
	result.Stages, s.stderr.findings = findings.Public(), findings.Text("", 0)
	result.Offset = new(s.replyWhileRunning(hasReader, func() {
		if s.spec.TTY && Redraws(string(s.stdout.visible)) {
			s.stderr.notices = append(s.stderr.notices, ScreenNotice)
		}
		s.shareBudget(findings)
	}))
	_ = s.send(result) // the job is listed whether or not anyone heard
}

// signal goes where a terminal's would: to the group in its foreground, or else to the command's.
func (s *supervisor) signal(sig syscall.Signal) {
	group := 0
	if s.spec.TTY {
		group = terminal.StateOf(s.input.file).Foreground
	}
	s.command.SignalGroup(group, sig)
}
