package proc

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// signalled is the cause of a context that a signal has ended.
type signalled struct{ signal syscall.Signal }

func (s signalled) Error() string { return "got signal: " + s.signal.String() }

// UntilSignal ends a context at the first signal that asks a program to stop.
// One that our parent ignores, as nohup does, stays ignored.
func UntilSignal(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	signals := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	go func() {
		sig, _ := (<-signals).(syscall.Signal)
		cancel(signalled{sig})
	}()
	return ctx
}

// SignalOf returns the signal to pass on to a command when ctx has ended: the one that ended it, or else TERM.
func SignalOf(ctx context.Context) syscall.Signal {
	if cause, ok := errors.AsType[signalled](context.Cause(ctx)); ok {
		return cause.signal
	}
	return syscall.SIGTERM
}
