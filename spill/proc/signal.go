package proc

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// signalled is the cause of a context that a signal has ended.
type signalled struct{ signal syscall.Signal }

func (s signalled) Error() string { return "got signal: " + s.signal.String() }

// UntilSignal ends a context at the first signal that asks a program to stop.
func UntilSignal(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	signals := catch(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	go func() {
		sig, _ := (<-signals).(syscall.Signal)
		cancel(signalled{sig})
	}()
	return ctx
}

// Signalled returns the signal that has ended a context of UntilSignal, if one has.
func Signalled(ctx context.Context) (sig syscall.Signal, ok bool) {
	cause, ok := errors.AsType[signalled](context.Cause(ctx))
	return cause.signal, ok
}

// SignalOf returns the signal to pass on to a command when ctx has ended: the one that ended it, or else TERM.
func SignalOf(ctx context.Context) syscall.Signal {
	sig, _ := Signalled(ctx)
	return cmp.Or(sig, syscall.SIGTERM)
}

// PassedOn delivers the signals that are the command's to deal with, for Command.Signal.
func PassedOn() <-chan os.Signal {
	return catch(syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGABRT, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT)
}

// catch leaves out a signal that our parent ignores, as nohup does, so that a command inherits that. It can tell only
// for HUP, INT and those of job control. Go replaces the others before our code runs, and keeps no public record of them.
func catch(wanted ...syscall.Signal) <-chan os.Signal {
	signals := make(chan os.Signal, len(wanted))
	wanted = slices.DeleteFunc(wanted, func(sig syscall.Signal) bool { return swapAction(sig, nil).handler == ignore })
	for _, sig := range wanted {
		signal.Notify(signals, sig)
	}
	return signals
}

// action is the kernel's struct sigaction, which package signal cannot reset to the default. Its zero value is that default.
type action struct {
	handler uintptr
	_       [4]uint64
}

// ignore is SIG_IGN.
const ignore = 1

// swapAction returns a signal's action, and replaces it unless next is nil.
func swapAction(sig syscall.Signal, next *action) (last action) {
	const maskBytes = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&last)), maskBytes, 0, 0)
	return last
}

// Raise lets a signal do to this process what it does to a program with no handler, but for a core dump.
// It returns if that is nothing, as for a container's first process, or once a suspension has ended.
func Raise(sig syscall.Signal) {
	if sig == syscall.SIGQUIT {
		_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // a core would hold the output unmasked
	}
	// A signal to the calling thread takes effect before the call returns.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	last := swapAction(sig, &action{})
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), sig)
	swapAction(sig, &last)
}
