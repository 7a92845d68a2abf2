package spill

import (
	"context"
	"syscall"
	"time"

	"spillway/spill/history"
	"spillway/spill/proc"
)

// enforce applies the timeout, the signals and the caller's events, and returns once the command has ended.
// It has a goroutine of its own, and never waits for a disk, a daemon or a reader, so that none of those can delay it.
func (s *supervisor) enforce(ctx context.Context) (end history.End) {
	timeout, events := after(s.spec.Timeout), s.caller.Events
	var stopAsked <-chan struct{}
	context.AfterFunc(ctx, s.host.Hurry)
	for end.ExitCode == nil {
		select {
		case exitCode := <-s.command.Exited:
			end.ExitCode = &exitCode
		case <-timeout:
			s.stop(syscall.SIGTERM)
			end = history.End{ExitCode: new(-1), TimedOut: true}
			s.host.Hurry()
		case <-ctx.Done():
			end.ExitCode = new(s.stop(proc.SignalOf(ctx)))
		case stopAsked = <-s.becameJob:
		case <-stopAsked:
			end = history.End{ExitCode: new(s.stop(syscall.SIGTERM)), Killed: true}
		case event, open := <-events:
			if !open {
				events = nil
			}
			if !open && s.suspended { // the caller has left, and nobody else would resume the command
				event.Signal = syscall.SIGCONT
			}
			s.passOn(event)
		}
	}
	end.Duration = time.Since(s.run.Started)
	return end
}

func (s *supervisor) stop(first syscall.Signal) (exitCode int) {
	s.stopped.Store(true)
	s.line.ignoreReports()
	return s.command.Stop(first)
}

func (s *supervisor) passOn(event Event) {
	if pipe := s.pipes[event.ReaderGone]; pipe != nil {
		pipe.Close() // the command's next write gets SIGPIPE, as it would bare
	}
	if event.Left && s.spec.MayBecomeJob() && len(s.callerLeft) == 0 {
		s.callerLeft <- struct{}{}
	}
	s.suspended = s.suspended && event.Signal != syscall.SIGCONT
	if event.Signal != 0 && s.command.Signal(event.Signal) {
		s.suspended = true
		s.caller.Suspend()
	}
}
