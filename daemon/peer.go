package daemon

import (
	"context"
	"fmt"
	"net"
	"os"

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

func (p peer) isOurUser() bool { return p.cred != nil && int(p.cred.Uid) == os.Geteuid() }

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
