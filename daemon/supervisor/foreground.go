package supervisor

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"spillway/spill"
	"spillway/spill/logdir"
	"spillway/spill/proc"
)

const (
	// writeGrace is how long a write to the caller may block once a signal has come.
	writeGrace = 500 * time.Millisecond
	// lastResort is how long after a signal this process ends, whatever it waits for. The guard then stops the command.
	lastResort = 10 * time.Second
)

// Foreground is a caller for whom this process stands in for the command, as `spillway run` does.
type Foreground struct {
	// These are as in spill.Caller.
	Stdin *os.File
	Echo  io.Writer
	Tail  func(text string)
	Reply func(spill.Result) error
	// OneReader is set if the reply to both streams goes to standard output.
	OneReader bool
	// StopWithReader stops the command once nobody reads standard output, as the socket does when its client hangs up.
	StopWithReader bool
}

// Run runs a command as if this process, which must have nothing else to do, were that command. The command gets our
// signals and descriptors, and loses its reader when we do. If a signal stops it, Run replies and ends this process by that signal.
func Run(ctx context.Context, t Task, f Foreground) error {
	if err := t.Check(); err != nil {
		return err
	}
	// A job's supervisor must outlive this process, and no supervisor may have other children than its command.
	apart := t.Spec.MayBecomeJob() || proc.HasChildren()
	t.Target.Revive(ctx)
	limitMemory(t.Spec)

	ctx = proc.UntilSignal(ctx)
	context.AfterFunc(ctx, func() { time.AfterFunc(lastResort, func() { proc.Raise(proc.SignalOf(ctx)) }) })
	if f.StopWithReader {
		onReaderGone(unix.Stdout, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGTERM) })
	}
	handled := false
	caller := f.caller(ctx)
	caller.Reply = func(result spill.Result) error {
		err := unlessSignalled(ctx, func() error { return f.Reply(result) })
		handled = result.ExitCode > 0 && !errors.Is(err, errSignalled)
		return err
	}
	var err error
	if apart {
		err = Process{Tethered: true}.run(ctx, t, caller)
	} else {
		caller.HandOff = t.handOff
		err = t.run(ctx, caller)
	}
	// A shell goes on with its script unless its command dies of the signal.
	if sig, signalled := proc.Signalled(ctx); signalled && !handled {
		proc.Raise(sig)
	}
	if errors.Is(err, syscall.EPIPE) { // a reader may leave, and the status stays the command's
		return nil
	}
	return err
}

// caller has all but the Reply.
func (f Foreground) caller(ctx context.Context) spill.Caller {
	events := make(chan spill.Event, 16)
	var resumed atomic.Bool // since the last TSTP
	go func(signals <-chan os.Signal) {
		for sig := range signals {
			if sig == syscall.SIGTSTP || sig == syscall.SIGCONT {
				resumed.Store(sig == syscall.SIGCONT)
			}
			events <- spill.Event{Signal: sig.(syscall.Signal)}
		}
	}(proc.PassedOn())
	if f.OneReader {
		watchReader(unix.Stdout, events, logdir.Stdout, logdir.Stderr)
	} else {
		watchReader(unix.Stdout, events, logdir.Stdout)
		watchReader(unix.Stderr, events, logdir.Stderr)
	}
	caller := spill.Caller{Stdin: f.Stdin, Tail: f.Tail, Events: events, Suspend: func() {
		if !resumed.Load() {
			proc.Raise(syscall.SIGTSTP)
		}
		// With no shell to resume us the kernel ignores that, as it would have for the command, and no CONT comes.
		go func() { events <- spill.Event{Signal: syscall.SIGCONT} }()
	}}
	if f.Echo != nil {
		caller.Echo = &interruptibleWriter{ctx: ctx, to: f.Echo}
	}
	return caller
}

// watchReader sends an event for each of the streams once nobody reads a descriptor.
func watchReader(fd int, events chan<- spill.Event, streams ...string) {
	onReaderGone(fd, func() {
		for _, stream := range streams {
			events <- spill.Event{ReaderGone: stream}
		}
	})
}

// onReaderGone calls a function once nobody reads a descriptor, if that is a pipe or a socket.
func onReaderGone(fd int, gone func()) {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO && stat.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return
	}
	// Go would otherwise die at a write to it, with the other stream's reply unwritten.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		// Asked for no event, poll returns only for an error or a hang-up.
		polled := []unix.PollFd{{Fd: int32(fd)}}
		for polled[0].Revents == 0 {
			if _, err := unix.Poll(polled, -1); err != nil && !errors.Is(err, unix.EINTR) {
				return
			}
		}
		gone()
	}()
}

var errSignalled = errors.New("a signal came while nobody read the output")

// unlessSignalled calls write, and leaves it behind if it still blocks writeGrace after ctx has ended.
func unlessSignalled(ctx context.Context, write func() error) error {
	done := make(chan error, 1)
	go func() { done <- write() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(writeGrace):
		return errSignalled
	}
}

// interruptibleWriter writes through unlessSignalled, until the first error.
type interruptibleWriter struct {
	ctx context.Context
	to  io.Writer
	err error
}

func (w *interruptibleWriter) Write(p []byte) (int, error) {
	if w.err == nil {
		p := slices.Clone(p) // the write may outlast this call
		w.err = unlessSignalled(w.ctx, func() error {
			_, err := w.to.Write(p)
			return err
		})
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}
