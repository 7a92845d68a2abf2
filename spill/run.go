package spill

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"sync/atomic"
	"syscall"
	"time"

	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/spill/preview"
	"spillway/spill/proc"
	"spillway/spill/retrieve"
)

// stopPoll is how often a job looks for a request to stop.
const stopPoll = 100 * time.Millisecond

// supervisor watches one command.
type supervisor struct {
	pipeline
	caller         Caller
	command        *proc.Command
	stdout, stderr *stream
	line           *observedLine
	// pipes holds our end of each stream's pipe, by the stream's name.
	pipes map[string]*os.File
	// ended gets the command's end from enforce, and killed tells enforce that the job's owner has asked it to stop.
	ended  chan history.End
	killed chan struct{}
	// stopped is set once we begin to end the command.
	stopped atomic.Bool
	// suspended is set while a signal that we passed on holds the command. Only enforce uses it.
	suspended bool
	live      liveView
	// matched gets a signal when the output matches the request's Until.
	matched chan struct{}
	replied bool
}

// Run supervises a command to its end, which may be long after the reply. When
// ctx ends, it stops the command. It takes over the process: call Spec.Enter
// first, and wait for no other child meanwhile.
func Run(ctx context.Context, spec Spec, host Host, caller Caller) error {
	cwd, _ := syscall.Getwd() // with no links in it, so that two names for one folder compare equal
	s := &supervisor{
		pipeline: pipeline{recorder: newRecorder(spec, host, cwd)}, caller: caller, pipes: map[string]*os.File{},
		ended: make(chan history.End, 1), killed: make(chan struct{}), matched: make(chan struct{}, 1),
	}
	defer s.close()
	ends, err := s.openPipes()
	if err != nil {
		return err
	}
	argv, line := observeLine(s.recorder)
	s.line = line
	s.command, err = proc.Start(argv, spec.environ(), caller.Stdin, ends[0], ends[len(ends)-1])
	for _, end := range ends {
		end.Close()
	}
	if err == nil {
		go func() { s.ended <- s.enforce(ctx) }()
	}
	s.begin() // after the start, so that the command does not wait for it
	if err != nil {
		result := notStarted(argv, err, s.maskOutput)
		s.end(history.End{ExitCode: &result.Status, Shown: int64(len(result.Stderr))})
		return caller.Reply(result)
	}
	return s.conclude(s.watch())
}

// openPipes connects a pipe to each stream, and returns the ends for the command. With Merge, stderr holds only our notices.
func (s *supervisor) openPipes() (ends []*os.File, err error) {
	stderrSources := 1
	if s.spec.Merge {
		stderrSources = 0
	}
	var stdoutInputs, stderrInputs []io.Writer
	s.stdout, stdoutInputs = s.addStream(logdir.Stdout, 1)
	s.stderr, stderrInputs = s.addStream(logdir.Stderr, stderrSources)
	if s.caller.Echo != nil {
		s.stdout.echo.limit = s.spec.Budget() / 4
	}
	for i, to := range append(stdoutInputs, stderrInputs...) {
		read, write, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		if s.spec.Until != "" {
			to = io.MultiWriter(to, retrieve.NewWatcher(regexp.MustCompile(s.spec.Until), s.matched))
		}
		s.connect(read, to)
		s.pipes[s.streams[i].name], ends = read, append(ends, write)
	}
	return ends, nil
}

// after is time.After for a request's seconds, but never fires for 0.
func after(seconds float64) <-chan time.Time {
	if seconds == 0 {
		return nil
	}
	return time.After(Seconds(seconds))
}

// watch keeps the caller informed until the command has ended. What it does may block, so it leaves stopping the command to enforce.
func (s *supervisor) watch() history.End {
	waited := after(s.spec.Wait)
	var showing, polling <-chan time.Time
	if s.caller.Echo != nil {
		showing = time.Tick(showEvery)
	}
	for {
		select {
		case end := <-s.ended:
			return end
		case <-showing:
			s.showProgress()
		case <-waited:
			polling = s.replyAsJob()
		case <-s.matched:
			polling = s.replyAsJob()
		case <-polling:
			if s.side.AskedToStop() {
				close(s.killed)
				return <-s.ended
			}
		}
	}
}

// replyAsJob replies while the command runs, and returns when to look for a request to stop.
func (s *supervisor) replyAsJob() <-chan time.Time {
	if !s.replied {
		// This may wait for a daemon, and the command may be stopped meanwhile.
		if s.follow(); s.stopped.Load() {
			return nil
		}
		s.replied = true
		result := StillRunning(s.run.ID)
		result.ExecutionTime = time.Since(s.run.Started).Seconds()
		if !s.becomeJob() {
			result.JobID = ""
			result.Error = fmt.Sprintf("the command runs on, but no job could be recorded for it; stop it with: kill %d", os.Getpid())
		}
		findings := s.line.findings(s.line.running())
		result.Stages, s.stderr.findings = findings.Public(), findings.Text("", 0)
		s.replyWhileRunning()
		_ = s.send(result) // the job is listed whether or not anyone heard
	}
	return time.Tick(stopPoll)
}

// conclude takes the rest of the output, records the run's end, and replies unless a job has done so already.
func (s *supervisor) conclude(end history.End) error {
	if end.TimedOut {
		s.stderr.notices = append(s.stderr.notices, fmt.Sprintf("[spillway: the command timed out after %v and was stopped]", Seconds(s.spec.Timeout)))
	}
	result := Ended(*end.ExitCode, end.TimedOut)
	result.ExecutionTime = end.Duration.Seconds()
	held := s.stopPumps()
	s.command.Release()
	if len(held) > 0 {
		var notices []string
		result.BackgroundArtifact, notices = s.handOff(held, s.caller.HandOff)
		s.stderr.notices = append(s.stderr.notices, notices...)
	}
	status := &result.Status
	if s.stopped.Load() {
		status = nil
	}
	s.stdout.endInputs()
	s.stderr.endInputs()
	end.Stages = s.line.finish(status, s.stdout, s.stderr)
	if s.replied {
		closeLogs(s.streams)
		s.finish(end)
		return nil
	}
	findings := s.line.findings(end.Stages)
	result.Stages = findings.Public()
	s.replyWith(findings, preview.Options{Failed: !result.Success || end.FailedStage() != nil}, result.Success)
	s.finish(end)
	err := s.send(result)
	if err != nil {
		s.saveUnseen()
	}
	return err
}

// replyWith makes the streams' replies. The findings end stderr, and leave out what stdout shows, so that comes first.
func (s *supervisor) replyWith(findings Findings, layout preview.Options, succeeded bool) {
	s.noteMasks(succeeded)
	notices := findings.Text("", 0)
	budget := s.spec.Budget()
	if ours, _ := s.stderr.verbatim(succeeded); s.spec.Merge && (notices != "" || s.spec.Whole > 0) { // the reader takes both streams as one
		s.stdout.reserved = min(len(ours)+len(notices), budget/2)
		if _, whole := s.stdout.verbatim(succeeded); !whole && findings.hasExcerpts() {
			s.stdout.reserved = min(len(ours)+maxFindings, budget/2)
		}
	}
	if notices == "" {
		s.reply(layout, succeeded, s.streams...)
		return
	}
	s.reply(layout, succeeded, s.stdout)
	shown, room := string(s.stdout.echo.said)+s.stdout.text, budget/2
	if own, fits := s.stderr.verbatim(succeeded); s.spec.Merge {
		room = s.stdout.limit(succeeded) - len(shown) - len(own) - 1
	} else if fits {
		room = budget - len(own) - 1
	}
	masked := s.maskOutput(shown)
	s.stderr.findings = findings.Text(masked, room)
	for room > 0 && !s.stdout.fitsLines(s.stdout.text+s.stderr.findings, false) {
		room = min(room, maxFindings) / 2
		s.stderr.findings = findings.Text(masked, room)
	}
	s.reply(layout, succeeded, s.stderr)
}

// stopPumps returns the pipes that background processes still hold.
func (s *supervisor) stopPumps() (held []*os.File) {
	deadline := time.Now().Add(lingerFor)
	for _, pump := range s.pumps {
		if pipe := pump.stop(deadline); pipe != nil {
			held = append(held, pipe)
		}
	}
	return held
}

func (s *supervisor) send(result Result) error {
	result.Stdout, result.StdoutArtifact = s.stdout.text, s.stdout.pointer
	result.Stderr, result.StderrArtifact = s.stderr.text, s.stderr.pointer
	return s.caller.Reply(result)
}
