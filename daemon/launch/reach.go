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
	start := time.Now()
	for giveUp := start.Add(bindTime); t.Home.Listening(); time.Sleep(poll) {
		asked := time.Now()
		socket := t.Home.Socket()
		if !errors.Is(client.Ping(ctx, socket), client.ErrNoDaemon) {
			break
		}
		pid, _ := t.Home.Holder()
		last, _ := t.Home.LastDaemon()
		lost := otherHost(last) == "" && lostSocket(pid, socket)
		if lost && last.SocketError == "" && asked.Sub(start) < repairTime {
			giveUp = time.Now().Add(bindTime)
		} else if asked.After(giveUp) && t.Home.Listening() {
			return t.outOfReach(last, socket, lost)
		}
	}
	return nil
}

// lostSocket reports whether a socket that does not answer is gone or dead for the daemon too, and not only in our view of the file system.
func lostSocket(pid int, socket string) bool {
	theirs, err := os.Lstat(fmt.Sprintf("/proc/%d/root%s", pid, socket))
	if err != nil {
		return pid > 0 && !errors.Is(err, os.ErrPermission)
	}
	ours, _ := os.Lstat(socket)
	return os.SameFile(theirs, ours)
}

func (t Target) outOfReach(last home.DaemonInfo, socket string, lost bool) error {
	switch host := otherHost(last); {
	case last.SocketError != "":
		return fmt.Errorf("the daemon of %s has lost its socket %s, and cannot make another (%s): mend that, or run `spillway stop`", t.Home, socket, last.SocketError)
	case lost:
		return fmt.Errorf("the daemon of %s has lost its socket %s: run `spillway stop`, and the next command starts another", t.Home, socket)
	case host != "":
		return fmt.Errorf("the daemon of %s runs on the host %s, and cannot be reached from this one: give each host a SPILLWAY_DATA_DIR of its own", t.Home, host)
	}
	return fmt.Errorf("the daemon of %s listens on %s, which is out of reach from here, as in a container or a sandbox: share that folder, or set another SPILLWAY_DATA_DIR", t.Home, socket)
}

// otherHost returns the name of the daemon's host, unless that is ours too.
func otherHost(last home.DaemonInfo) string {
	if ours, _ := os.Hostname(); last.Host != ours {
		return last.Host
	}
	return ""
}
