package runs

import (
	"os"
	"sync"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"spillway/daemon/home"
)

// mountTable tells which mount holds a path, without touching any disk. It goes by a mount's id and not by
// its mount point, so a disk that is mounted afresh does not inherit the calls that hang on the old one.
type mountTable struct {
	mu sync.Mutex
	// changes polls as POLLPRI once after each mount or unmount: see proc_pid_mounts(5).
	changes *os.File
	mounts  []*mountinfo.Info
}

// idOf returns 0 if the kernel's table cannot be read.
func (t *mountTable) idOf(path string) (id int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.changed() || t.mounts == nil {
		t.mounts, _ = mountinfo.GetMounts(nil)
	}
	longest := 0
	for _, m := range t.mounts { // of two on one mount point, the later covers the earlier
		if len(m.Mountpoint) >= longest && home.Within(path, m.Mountpoint) {
			id, longest = m.ID, len(m.Mountpoint)
		}
	}
	return id
}

func (t *mountTable) changed() bool {
	const path = "/proc/self/mountinfo"
	if t.changes == nil {
		// os.Open would add the file to Go's own poller, which would then take the events.
		if fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
			t.changes = os.NewFile(uintptr(fd), path)
		}
		return true
	}
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(t.changes.Fd()), Events: unix.POLLPRI}}, 0)
	return ready > 0 || err != nil
}
