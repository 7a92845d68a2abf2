package spill

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"spillway/spill/history"
	"spillway/spill/preview"
	"spillway/spill/proc"
)

// supervisor watches one command.
type supervisor struct {
	pipeline
	jobHost        JobHost
	caller         Caller
	command        *proc.Command
	stdout, stderr *stream
	line           *observedLine
	// pipes holds our end of each stream's pipe, by the stream's name.
	pipes map[string]*os.File
	// input is nil if the command reads the caller's. heldTerminal is the command's end of its terminal, if it has one.
	input        *commandInput
	heldTerminal *os.File
	// ended gets the command's end from enforce, and callerLeft an Event's Left. becameJob gives enforce the job's stopAsked.
	ended      chan history.End
	callerLeft chan struct{}
	becameJob  chan (<-chan struct{})
	// stopped is set once we begin to end the command.
	stopped atomic.Bool
	// suspended is set while a signal that we passed on holds the command. Only enforce uses it.
	suspended bool
	live      liveView
	until     until
	// repliedAsJob is closed when replied is set.
	replied      bool
	repliedAsJob chan struct{}
	// job is nil until processes outlive the reply.
	job *job
}

// Run supervises a command to its end, which may be long after the reply. When
// ctx ends, it stops the command. It takes over the process: call Spec.Enter
// first, and wait for no other child meanwhile.
func Run(ctx context.Context, spec Spec, host JobHost, caller Caller) error {
	spec.Merge = spec.Merge || spec.TTY
	cwd, _ := syscall.Getwd() // with no links in it, so that two names for one folder compare equal
	s := &supervisor{
		pipeline: pipeline{recorder: newRecorder(spec, host, cwd)}, jobHost: host, caller: caller, pipes: map[string]*os.File{},
		ended: make(chan history.End, 1), callerLeft: make(chan struct{}, 1), becameJob: make(chan (<-chan struct{}), 1),
		repliedAsJob: make(chan struct{}), until: until{pattern: spec.Until, matches: make(chan struct{}, 1)},
	}
	defer func() {
		s.close()
		s.job.close()
	}()
	theirs, err := s.openDescriptors()
	if err != nil {
		return err
	}
	argv, line := observeLine(s.recorder)
	s.line = line
	s.command, err = proc.Start(argv, spec.environ(), theirs)
	if s.closeTheirs(theirs); err == nil {
		s.feedInput()
		go func() { s.ended <- s.enforce(ctx) }()
	}
	s.begin() // after the start, so that the command does not wait for it
	if err != nil {
		result := notStarted(argv, err, s.maskOutput)
		s.end(history.End{ExitCode: &result.Status, Shown: int64(len(result.Stderr))})
		return caller.Reply(result)
	}
	keeper, err := s.conclude(s.watch())
	if keeper != nil {
		s.release()
		caller.LetGo()
		keeper.watch(ctx)
	}
	return err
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
	waited, quiet := after(s.spec.wait()), quietTimer{since: time.Now()}
	var showing, listening <-chan time.Time
	if s.caller.Echo != nil {
		showing = time.Tick(showEvery)
	}
	if s.spec.awaitsPrompt() {
		listening = time.Tick(QuietAfter / 4)
	}
	for !s.replied {
		select {
		case end := <-s.ended:
			return end
		case <-showing:
			s.showProgress()
		case <-listening:
			if s.wantsInput(&quiet) {
				s.replyAsJob(true)
			}
		case <-waited:
			s.replyAsJob(true)
		case <-s.until.matches:
			s.until.matched = true
			s.replyAsJob(true)
		case <-s.callerLeft:
			s.replyAsJob(false)
		}
	}
	return <-s.ended
}

// conclude takes the rest of the output, records the run's end, and replies unless a job has done so already.
// It returns a keeper if this process is to stay for what the command has left.
func (s *supervisor) conclude(end history.End) (*keeper, error) {
	if end.TimedOut {
		s.stderr.notices = append(s.stderr.notices, fmt.Sprintf("[spillway: the command timed out after %v and was stopped]", Seconds(s.spec.Timeout)))
	}
	result := Ended(*end.ExitCode, end.TimedOut)
	result.ExecutionTime = end.Duration.Seconds()
	s.closeInput()
	held := s.stopPumps()
	keeper := s.keepLeftover(Leftover{Pipes: held, Survivors: s.command.Release()}, &result)
	end.Background = result.Background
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
		return keeper, nil
	}
	s.reportMatch(&result)
	findings := s.line.findings(end.Stages)
	result.Stages = findings.Public()
	s.replyWith(findings, preview.Options{Failed: !result.Success || end.FailedStage() != nil}, result.Success)
	s.finish(end)
	err := s.send(result)
	if err != nil {
		s.saveUnseen()
	}
	return keeper, err
}

// replyWith makes the streams' replies. The findings end stderr, and leave out what stdout shows, so that comes first.
func (s *supervisor) replyWith(findings Findings, layout preview.Options, succeeded bool) {
	s.shareBudget(findings)
	s.noteMasks(succeeded)
	notices := findings.Text("", 0)
	budget := s.spec.Budget() - s.stderr.reserved
	if ours, _ := s.stderr.verbatim(succeeded); s.spec.Merge && !s.spec.SharedBudget && (notices != "" || s.spec.Whole > 0) { // the reader takes both streams as one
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
	if own, fits := s.stderr.verbatim(succeeded); s.spec.Merge && !s.spec.SharedBudget {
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
