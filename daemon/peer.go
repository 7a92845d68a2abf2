package daemon

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"spillway/daemon/api"
)

// peer is the process at the other end of a connection, as the kernel tells it.
type peer struct{ cred *unix.Ucred }

type peerKey struct{}

func withPeer(ctx context.Context, conn net.Conn) context.Context {
	var p peer
	if socket, ok := conn.(*net.UnixConn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { p.cred, _ = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
		}
	}
	return context.WithValue(ctx, peerKey{}, p)
}

func peerOf(ctx context.Context) peer {
	p, _ := ctx.Value(peerKey{}).(peer)
	return p
}

// uid is -1 if the kernel did not tell it.
func (p peer) uid() int {
	if p.cred == nil {
		return -1
	}
	return int(p.cred.Uid)
}

func (p peer) isOurUser() bool { return p.uid() == os.Geteuid() }

// cwd is the peer's working directory, provided that the same path means the same folder here.
func (p peer) cwd() (string, error) {
	link := fmt.Sprintf("/proc/%d/cwd", p.cred.Pid)
	path, _ := os.Readlink(link)
	theirs, _ := os.Stat(link)
	ours, _ := os.Stat(path)
	if !os.SameFile(theirs, ours) {
		return "", api.InvalidBody.Errorf("the daemon cannot see the caller's working directory: give an absolute cwd or spill_dir")
	}
	return path, nil
}

// surroundings returns the peer's umask in octal, and the environment with which it was started.
// Each is empty if it cannot be seen, as for a peer in another PID namespace.
func (p peer) surroundings() (umask string, environ []string) {
	// An open folder stays that of one process, even if its pid is then given to another.
	folder := fmt.Sprintf("/proc/%d", p.cred.Pid)
	process, err := os.OpenRoot(folder)
	if err != nil {
		return "", nil
	}
	defer process.Close()
	status, _ := process.ReadFile("status")
	// Another user may have chosen the PATH of a set-user-ID program, or be the next to get the pid of a peer that has exited.
	us := strconv.Itoa(os.Geteuid())
	if !slices.Equal(statusField(status, "Uid"), []string{us, us, us, us}) {
		return "", nil
	}
	umask = strings.Join(statusField(status, "Umask"), "")
	// The paths in a container's variables would mean other folders here.
	theirs, _ := os.Stat(folder + "/root")
	ours, _ := os.Stat("/")
	if !os.SameFile(theirs, ours) {
		return umask, nil
	}
	text, _ := process.ReadFile("environ")
	return umask, strings.Split(string(text), "\x00")
}

// statusField returns the values on one line of /proc/PID/status.
func statusField(status []byte, name string) []string {
	for line := range strings.Lines(string(status)) {
		if values, found := strings.CutPrefix(line, name+":"); found {
			return strings.Fields(values)
		}
	}
	return nil
}
