package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"spillway/daemon/client"
	"spillway/daemon/home"
)

const (
	// bindTime covers the moment in which a new socket has its name, and does not yet listen.
	bindTime = 50 * time.Millisecond
	// repairTime is the longest wait for a daemon to replace its socket. One that is not frozen looks four times a second.
	repairTime = 3 * time.Second
)

// checkReach says what is wrong if a daemon listens where we cannot reach it, since no wait would help.
// It returns nil if the daemon can be reached, is starting or stopping, or is not there.
func (t Target) checkReach(ctx context.Context) error {
	unreachable := func() bool {
		// Listening is asked again in case the daemon began to stop during the ping.
		return t.Home.Listening() && errors.Is(client.Ping(ctx, t.Home.Socket()), client.ErrNoDaemon) && t.Home.Listening()
	}
	waitWhile(repairTime, func() bool { return unreachable() && t.replacingSocket() })
	if timedOut := waitWhile(bindTime, unreachable); timedOut {
		return t.outOfReach()
	}
	return nil
}

// waitWhile waits until a condition is false, or is still true after the limit.
func waitWhile(limit time.Duration, condition func() bool) (timedOut bool) {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(poll) {
		if !condition() {
			return false
		}
	}
	return condition()
}

// replacingSocket reports whether the daemon has lost its socket, and has not yet failed to make another.
func (t Target) replacingSocket() bool {
	last, _ := t.Home.LastDaemon()
	return otherHost(last) == "" && last.SocketError == "" && t.lostSocket()
}

// lostSocket reports whether a socket that does not answer is gone or dead for the daemon too, and not only in our view of the file system.
func (t Target) lostSocket() bool {
	pid, _ := t.Home.Holder()
	socket := t.Home.Socket()
	theirs, err := os.Lstat(fmt.Sprintf("/proc/%d/root%s", pid, socket))
	if err != nil {
		return pid > 0 && !errors.Is(err, os.ErrPermission)
	}
	ours, _ := os.Lstat(socket)
	return os.SameFile(theirs, ours)
}

func (t Target) outOfReach() error {
	last, _ := t.Home.LastDaemon()
	socket, host := t.Home.Socket(), otherHost(last)
	var problem, fix string
	switch {
	case last.SocketError != "":
		problem = fmt.Sprintf("has lost its socket %s, and cannot make another (%s)", socket, last.SocketError)
		fix = "mend that, or run `spillway stop`"
	case host != "":
		problem = "runs on the host " + host + ", and cannot be reached from this one"
		fix = "give each host a SPILLWAY_DATA_DIR of its own"
	case t.lostSocket():
		problem = "has lost its socket " + socket
		fix = "run `spillway stop`, and the next command starts another"
	default:
		problem = "listens on " + socket + ", which is out of reach from here, as in a container or a sandbox"
		fix = "share that folder, or set another SPILLWAY_DATA_DIR"
	}
	return &ObstacleError{Problem: fmt.Sprintf("the daemon of %s %s", t.Home, problem), Fix: fix}
}

// otherHost returns the name of the daemon's host, unless that is ours too.
func otherHost(last home.DaemonInfo) string {
	if ours, _ := os.Hostname(); last.Host != ours {
		return last.Host
	}
	return ""
}
