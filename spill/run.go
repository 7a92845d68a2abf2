package spill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"syscall"
	"time"

	"spillway/spill/logdir"
	"spillway/spill/retrieve"
)

// stopPoll is how often a job looks for a request to stop.
const stopPoll = 100 * time.Millisecond

// Signalled is a cause for a context's end that names the signal to pass on to the command.
type Signalled struct{ Signal syscall.Signal }

func (s Signalled) Error() string { return "got signal: " + s.Signal.String() }

// supervisor watches one command.
type supervisor struct {
	spec    Spec
	proc    Process
	origin  *origin
	streams [2]*stream
	pumps   []*pump
	matched chan struct{}
	guard   guard
	replied bool
}

// Run supervises a command to its end, which may be long after the reply. When
// ctx ends, it stops the command. It takes over the process: call Spec.Enter
// first, and wait for no other child meanwhile.
func Run(ctx context.Context, spec Spec, host Host, proc Process) error {
	cwd, _ := syscall.Getwd() // with no links in it, so that two names for one folder compare equal
	spec.Dir = cmp.Or(spec.Dir, os.Getenv(DirVariable))
	s := &supervisor{spec: spec, proc: proc, origin: newOrigin(spec.Output, host, spec.label(), cwd), matched: make(chan struct{}, 1)}
	ends, err := s.openPipes()
	if err != nil {
		return err
	}
	s.guard = startGuard(proc.Guard, ends[0])
	argv := spec.argv()
	pid, err := start(argv, proc.Stdin, ends[0], ends[len(ends)-1])
	for _, end := range ends {
		end.Close()
	}
	if err != nil {
		s.guard.dismiss()
		return proc.Reply(notStarted(argv[0], err))
	}
	s.guard.watch(pid)
	result, notices := s.watch(ctx, reap(pid))
	return s.finish(result, notices)
}

// openPipes starts a pump for each stream, and returns the ends for the command.
func (s *supervisor) openPipes() (ends []*os.File, err error) {
	for i, name := range []string{logdir.Stdout, logdir.Stderr} {
		s.streams[i] = &stream{origin: s.origin, name: name}
		if s.proc.Echo != nil {
			s.streams[i].echo.limit = s.spec.budget() / 4
		}
		if s.spec.Merge && name == logdir.Stderr {
			break
		}
		read, write, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		var to io.Writer = s.streams[i]
		if s.spec.Until != "" {
			to = io.MultiWriter(to, retrieve.NewWatcher(regexp.MustCompile(s.spec.Until), s.matched))
		}
		s.pumps, ends = append(s.pumps, startPump(read, to)), append(ends, write)
	}
	return ends, nil
}

// live returns the streams that the command writes to.
func (s *supervisor) live() []*stream { return s.streams[:len(s.pumps)] }

// after is time.After, but never for a zero duration.
func after(d time.Duration) <-chan time.Time {
	if d == 0 {
		return nil
	}
	return time.After(d)
}

// watch returns once the command has ended, by itself or not.
func (s *supervisor) watch(ctx context.Context, ended <-chan syscall.WaitStatus) (result Result, notices []string) {
	timeout, waited := after(s.spec.Timeout), after(s.spec.Wait)
	var echoing, following, polling <-chan time.Time
	if s.proc.Echo != nil {
		echoing = after(echoAfter)
	}
	for {
		select {
		case status := <-ended:
			return Ended(exitCode(status), false), nil
		case <-timeout:
			s.stop(syscall.SIGTERM, ended)
			return Ended(-1, true), []string{fmt.Sprintf("[spillway: the command timed out after %v and was stopped]", s.spec.Timeout)}
		case <-ctx.Done():
			cause, ok := errors.AsType[Signalled](context.Cause(ctx))
			if !ok {
				cause.Signal = syscall.SIGTERM
			}
			return s.stop(cause.Signal, ended), nil
		case <-echoing:
			for i, stream := range s.live() {
				stream.startEcho(s.proc.Echo[i])
			}
			following = after(followAfter - echoAfter)
		case <-following:
			for _, stream := range s.live() {
				stream.echoPointer()
			}
		case <-waited:
			polling = s.becomeJob()
		case <-s.matched:
			polling = s.becomeJob()
		case <-polling:
			if s.streams[0].askedToStop() {
				return s.stop(syscall.SIGTERM, ended), nil
			}
		}
	}
}

// stop ends every descendant. A command that handled the signal and exited with 0 was still cut short.
func (s *supervisor) stop(first syscall.Signal, ended <-chan syscall.WaitStatus) Result {
	self := os.Getpid()
	sweep(first, func(p process) bool { return p.parent == self && p.pid != s.guard.pid })
	select {
	case status := <-ended:
		return Ended(cmp.Or(exitCode(status), -int(first)), false)
	case <-time.After(grace): // it is another user's, or stuck in the kernel
		return Ended(-int(first), false)
	}
}

// becomeJob replies while the command runs, and returns when to look for a request to stop.
func (s *supervisor) becomeJob() <-chan time.Time {
	if !s.replied {
		s.replied = true
		result := StillRunning(s.origin.run)
		result.ExecutionTime = time.Since(s.origin.started).Seconds()
		var followed bool
		result.Stdout, result.StdoutArtifact, followed = s.streams[0].soFar()
		if !s.spec.Merge {
			result.Stderr, result.StderrArtifact, _ = s.streams[1].soFar()
		}
		if !followed {
			result.JobID = ""
			result.Error = fmt.Sprintf("the command runs on, but no job could be recorded for it; stop it with: kill %d", os.Getpid())
		}
		_ = s.proc.Reply(result) // the job is listed whether or not anyone heard
	}
	return time.Tick(stopPoll)
}

func (s *supervisor) finish(result Result, notices []string) error {
	result.ExecutionTime = time.Since(s.origin.started).Seconds()
	var held []*os.File
	deadline := time.Now().Add(lingerFor)
	for _, pump := range s.pumps {
		if pump.stop(deadline) {
			held = append(held, pump.pipe)
		}
	}
	s.guard.dismiss()
	if len(held) > 0 {
		var notice string
		result.BackgroundArtifact, notice = s.handOff(held)
		notices = append(notices, notice)
	}
	end := logdir.End{ExitCode: &result.ExitCode, TimedOut: result.TimedOut}
	stage := Done
	if s.replied {
		stage = DoneUnseen
	}
	// A job has ended when its stdout has, so that one is last.
	result.Stderr, result.StderrArtifact = s.streams[1].finish(end, stage, notices)
	result.Stdout, result.StdoutArtifact = s.streams[0].finish(end, stage, nil)
	if s.replied {
		return nil
	}
	err := s.proc.Reply(result)
	if err != nil {
		s.streams[1].keep(end)
		s.streams[0].keep(end)
	}
	return err
}

func (s *supervisor) handOff(pipes []*os.File) (pointer, notice string) {
	const prefix = "[spillway: a background process is still running; "
	pointer, err := s.proc.HandOff(pipes)
	switch {
	case err != nil:
		return "", fmt.Sprintf("%sits output cannot be taken: %v]", prefix, err)
	case pointer == "":
		return "", prefix + "its later output is not saved]"
	}
	return pointer, prefix + "its later output goes to " + pointer + "]"
}
