package systemd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// checkNoSandbox fails if this process is confined in a way that the manager on a socket is not. A scope
// would not lift that, and would make it last: with PrivateTmp, say, we would be left with a deleted /tmp.
//
// It does not compare the links in /proc/PID/ns, which we may not read if the manager has more capabilities than we do.
func checkNoSandbox(ctx context.Context, socket string) error {
	pid, err := listenerPID(ctx, socket)
	if err != nil {
		return fmt.Errorf("cannot reach systemd on %s: %w", socket, err)
	}
	ours, theirs := "/proc/self", fmt.Sprintf("/proc/%d", pid)
	var difference string
	switch {
	case !exists(theirs):
		difference = "PID namespace or view of /proc"
	case firstMountID(ours) != firstMountID(theirs):
		difference = "mount namespace"
	case !sameNetwork(ours, theirs):
		difference = "network namespace"
	case statusLine(ours, "Seccomp_filters:") != statusLine(theirs, "Seccomp_filters:"):
		difference = "system call filter"
	case statusLine(ours, "NoNewPrivs:") != statusLine(theirs, "NoNewPrivs:"):
		difference = "NoNewPrivileges setting"
	default:
		return nil
	}
	return fmt.Errorf("it was started in a sandbox, which it must not outlive: its %s is not that of systemd's manager", difference)
}

// listenerPID returns the process that listens on a socket, or 0 if that is outside our PID namespace.
func listenerPID(ctx context.Context, socket string) (int32, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	controlErr := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := errors.Join(controlErr, err); err != nil {
		return 0, err
	}
	return peer.Pid, nil
}

// firstMountID identifies a process's mount namespace, since no two namespaces share a mount's ID.
func firstMountID(process string) string {
	mounts, _ := os.ReadFile(process + "/mountinfo")
	id, _, _ := strings.Cut(string(mounts), " ")
	return id
}

// sameNetwork relies on each network namespace having its own inodes below /proc/PID/net.
func sameNetwork(a, b string) bool {
	first, _ := os.Stat(a + "/net/dev")
	second, _ := os.Stat(b + "/net/dev")
	return os.SameFile(first, second)
}

func statusLine(process, prefix string) string {
	status, _ := os.ReadFile(process + "/status")
	for line := range strings.Lines(string(status)) {
		if strings.HasPrefix(line, prefix) {
			return line
		}
	}
	return ""
}
