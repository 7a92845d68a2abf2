package launch

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"spillway/daemon/home"
)

// How long a daemon has before it is killed, which loses nothing on its disk. In a fleet it first ships what it can.
const (
	stopTimeout        = 15 * time.Second
	stopTimeoutInFleet = 25 * time.Second
)

// Terminate asks the daemon of a data directory to stop, and waits until it has
// let go. It reports whether one was running.
func Terminate(ctx context.Context, dir home.Dir) (running bool, err error) {
	pid, held := dir.Holder()
	switch {
	case !held:
		return false, nil
	case pid <= 0:
		last, _ := dir.LastDaemon()
		if host := otherHost(last); host != "" {
			return true, fmt.Errorf("the daemon of %s runs on the host %s: stop it there", dir, host)
		}
		return true, fmt.Errorf("the daemon of %s runs in another container: stop it there", dir)
	}
	limit := stopTimeout
	if dir.InFleet() {
		limit = stopTimeoutInFleet
	}
	defer awaitExit(pid)()
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
		return true, fmt.Errorf("cannot signal the daemon (pid %d): %w", pid, err)
	}
	_ = syscall.Kill(pid, syscall.SIGCONT) // in case it is suspended
	overdue := time.After(limit)
	ctx, cancel := context.WithTimeout(ctx, limit+stopTimeout)
	defer cancel()
	for holder := pid; holder == pid; holder, _ = dir.Holder() {
		select {
		case <-ctx.Done():
			return true, fmt.Errorf("the daemon (pid %d) is stuck in the kernel, and does not die", pid)
		case <-overdue:
			dir.SayLastWords("the daemon did not stop in time and was killed, so it may have left runs unshipped")
			_ = syscall.Kill(pid, syscall.SIGKILL)
		case <-time.After(poll):
		}
	}
	return true, nil
}

// awaitExit returns a function that gives a process a moment to be gone, since it lets go of its lock just before.
func awaitExit(pid int) (wait func()) {
	fd, err := unix.PidfdOpen(pid, 0)
	return func() {
		if err == nil {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 1000)
			unix.Close(fd)
		}
	}
}
