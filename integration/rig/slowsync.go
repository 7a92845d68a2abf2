package rig

import (
	"errors"
	"os/exec"
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Syncs holds up a daemon's calls of msync, by which Badger commits. See seccomp_unotify(2).
type Syncs struct {
	hold atomic.Pointer[syncHold]
}

type syncHold struct{ reached, released chan struct{} }

// HoldNext keeps the next sync in the kernel until release. The channel closes once that sync has begun.
func (s *Syncs) HoldNext() (reached <-chan struct{}, release func()) {
	hold := &syncHold{make(chan struct{}), make(chan struct{})}
	s.hold.Store(hold)
	return hold.reached, func() { close(hold.released) }
}

// ServeWithSlowSyncs is Serve for a daemon whose syncs the test can hold up.
func (b *Box) ServeWithSlowSyncs() *Syncs {
	b.T.Helper()
	NeedRoot(b.T) // anyone else must give up privileges to set a filter, and could then not mount
	syncs := &Syncs{}
	b.serveWith(b.Command("serve"), func(cmd *exec.Cmd) error {
		started := make(chan error)
		go func() {
			// The filter binds this thread and its children. The thread is never unlocked, so it ends with the goroutine.
			runtime.LockOSThread()
			listener, err := interceptMsync()
			if err == nil {
				go syncs.answer(listener)
				err = cmd.Start()
			}
			started <- err
		}()
		return <-started
	})
	return syncs
}

func interceptMsync() (listener int, err error) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_MSYNC, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}

// answer lets each sync go on, until no process has the filter.
func (s *Syncs) answer(listener int) {
	defer unix.Close(listener)
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		var notice struct { // struct seccomp_notif
			id uint64
			_  [72]byte
		}
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&notice))); errno != 0 {
			continue // a signal interrupted the sync, which will come again
		}
		if hold := s.hold.Swap(nil); hold != nil {
			close(hold.reached)
			<-hold.released
		}
		response := struct { // struct seccomp_notif_resp
			id    uint64
			_     [12]byte
			flags uint32
		}{id: notice.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&response)))
	}
}
