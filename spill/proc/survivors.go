package proc

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// SupervisorCommand is the command line of a supervisor's own process. One that a command leaves behind is a job of its own.
const SupervisorCommand = "spillway __supervise"

// Survivors are the processes that a command has left running. They may be watched from another process than their supervisor,
// which then misses only one that detaches from both its session and its parent before it has been seen.
type Survivors struct {
	// Session is the command's, while it has members. Its id could be a stranger's after that.
	Session int
	// Started holds when each began, by pid. That tells it from a later process with the same pid.
	Started map[int]uint64
}

// Release lets whatever the command left in the background outlive this process, and returns that.
func (c *Command) Release() Survivors {
	c.guard.dismiss()
	if !HasChildren() {
		return Survivors{}
	}
	return Survivors{Session: c.pid}.now()
}

// includes also takes our children, which the orphans among the survivors are if we started the command.
func (s Survivors) includes(p process) bool {
	started, known := s.Started[p.pid]
	isOurs := known && started == p.started || p.parent == os.Getpid() || s.Session > 0 && p.session == s.Session
	return isOurs && !p.runs(SupervisorCommand)
}

// now returns the survivors as they are now, with any that they have started since.
func (s Survivors) now() Survivors {
	if s.Session > 0 && syscall.Kill(s.Session, 0) == nil { // its leader was the command, so this one is a stranger
		s.Session = 0
	}
	found := Survivors{Started: map[int]uint64{}}
	for _, p := range descendants(s.includes) {
		if found.Started[p.pid] = p.started; p.session == s.Session {
			found.Session = s.Session
		}
	}
	return found
}

// Watch sends the survivors each time that it has looked at them, and closes the channel once there are none.
// It looks when the oldest exits, and otherwise at ever longer intervals, to learn of those that they start.
func (s Survivors) Watch() <-chan Survivors {
	const firstInterval, lastInterval, breath = time.Second, 10 * time.Minute, 50 * time.Millisecond
	updates := make(chan Survivors)
	go func() {
		defer close(updates)
		for interval := firstInterval; len(s.Started) > 0; updates <- s {
			if s.awaitExit(interval) {
				time.Sleep(breath) // a busy script must not keep us reading /proc
			} else {
				interval = min(4*interval, lastInterval)
			}
			s = s.now()
		}
	}()
	return updates
}

// awaitExit reports whether the oldest survivor may have exited within the time. The others need no watching:
// the job lives as long as that does, and a loop's short-lived children would wake it again and again.
func (s Survivors) awaitExit(within time.Duration) bool {
	oldest := 0
	for pid, started := range s.Started {
		if oldest == 0 || started < s.Started[oldest] || started == s.Started[oldest] && pid < oldest {
			oldest = pid
		}
	}
	fd, err := unix.PidfdOpen(oldest, 0)
	if err != nil {
		if !errors.Is(err, unix.ESRCH) {
			time.Sleep(time.Second) // before Linux 5.3, or in a sandbox, there is only polling
		}
		return true
	}
	defer unix.Close(fd)
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(within.Milliseconds()))
	return ready != 0
}

// Stop ends the survivors.
func (s Survivors) Stop() { stopTree(syscall.SIGTERM, s.now().includes) }

// Signal sends a signal to every survivor.
func (s Survivors) Signal(sig syscall.Signal) {
	for pid := range s.now().Started {
		_ = syscall.Kill(pid, sig) // it may have ended by itself
	}
}
