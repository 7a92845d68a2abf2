package launch

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"spillway/systemd"
)

// Detach is the first thing that a daemon started on demand does. It serves every later command,
// so it drops what it inherited from the one that happened to start it, as far as the kernel allows.
// An error means that a limit remains which would kill it.
//
// All of this happens in place. A helper such as systemd-run, or a second exec, would for a moment
// give the process another command line than proc.DaemonCommand, and a timeout would then kill it.
func Detach(ctx context.Context, logger *slog.Logger) error {
	CloseInherited(syscall.Stderr + 1)
	syscall.Umask(0o022)
	// Go leaves these ignored if they were at its start. With a handler here, our children get the default action.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGCONT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	resetLimits()
	if err := checkLimits(); err != nil {
		return err
	}
	if err := systemd.EnterScope(ctx); err != nil {
		logger.Warn("no scope of its own, so the daemon stops with the unit that started it", "why", err)
	}
	// This comes last: the limits say how far a priority may rise, and the scope which CPUs there are.
	resetPriority()
	return nil
}
