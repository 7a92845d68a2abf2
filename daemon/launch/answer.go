package launch

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Answer is the daemon's half of spawn: it says how its start went, and lets go of the pipe.
func Answer(err error) {
	answer := readyWord
	if err != nil {
		answer = err.Error()
	}
	_, _ = unix.Write(unix.Stdout, []byte(answer))
	_ = unix.Dup3(unix.Stderr, unix.Stdout, 0)
}

// CloseInherited closes the descriptors from first up that a parent leaked to us.
// Go opens all of its own close-on-exec, so the others are those.
func CloseInherited(first int) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd >= first && err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}
