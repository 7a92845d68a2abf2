package fleet

import (
	"context"
	"log/slog"

	"spillway/store"
)

// signal wakes a loop. Many sends before it wakes count as one.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// requests asks a loop to run now. Each request is the channel on which the loop sends the outcome.
type requests chan chan error

// await returns the outcome of a round that begins after the call. If ctx ends first, the round goes on without it.
func (r requests) await(ctx context.Context) error {
	done := make(chan error, 1)
	for pending := r; ; pending = nil {
		select {
		case pending <- done:
		case err := <-done:
			return err
		case <-ctx.Done():
			return errNoTime()
		}
	}
}

func errNoTime() error { return store.Refuse(store.ErrUnavailable, "there was no time to ship it all") }

// faultLog logs a lasting fault once, and then its end.
type faultLog struct {
	logger         *slog.Logger
	failed, mended string
	last           string
}

func (f *faultLog) note(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil: // we cut it short ourselves
	case err != nil && err.Error() != f.last:
		f.logger.Warn(f.failed, "error", err)
		f.last = err.Error()
	case err == nil && f.last != "":
		f.logger.Info(f.mended)
		f.last = ""
	}
}
