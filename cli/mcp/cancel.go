package mcp

import (
	"context"
	"errors"

	"spillway/daemon/supervisor"
)

var errClosing = errors.New("the server is shutting down")

// callContext also ends a call when the server is told to stop. The SDK would wait for the call.
func (s *server) callContext(call context.Context) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(call)
	unwatch := context.AfterFunc(s.closing, func() { cancel(errClosing) })
	return ctx, func() {
		unwatch()
		cancel(nil)
	}
}

// cancelledByClient tells a client's cancellation from the end of the connection or of the server.
// The SDK gives the first no cause, and the others have one.
func cancelledByClient(call context.Context) bool {
	return errors.Is(context.Cause(call), context.Canceled)
}

// commandContext is the context for a command that may be waited on for so many seconds.
//
// A client cancels a call both when its user interrupts and when its own timeout passes, most often
// after a minute. A wait up to the default is over before then, so a cancellation is an interrupt, and
// stops the command. A longer wait may well meet the timeout, so the command is left to go on as a job.
func commandContext(call context.Context, wait float64) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(call))
	unwatch := context.AfterFunc(call, func() {
		if wait > defaultWait && cancelledByClient(call) {
			cancel(supervisor.ErrLeave)
		} else {
			cancel(context.Cause(call))
		}
	})
	return ctx, func() {
		unwatch()
		cancel(nil)
	}
}
