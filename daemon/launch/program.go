package launch

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// InvokedAs returns the absolute path by which this program was started, with its links not followed,
// or "" if it was started through /proc or /dev. Call it before the working directory changes.
func InvokedAs() string {
	// The kernel leaves the path that was given to execve on our stack. Unlike os.Args[0], it needs no search of the PATH.
	const execFilename = 31 // AT_EXECFN
	vector, _ := unix.Auxv()
	for _, entry := range vector {
		if entry[0] != execFilename {
			continue
		}
		path := unix.BytePtrToString(*(**byte)(unsafe.Pointer(&entry[1])))
		if !strings.HasPrefix(path, "/proc/") && !strings.HasPrefix(path, "/dev/fd/") {
			path, _ = filepath.Abs(path)
			return path
		}
	}
	return ""
}

// openInstalled returns the program that is now where this one was installed, or nil if there is none, as after `go run`.
// An upgrade may have replaced the file, moved it aside, or pointed a link at another.
func (t Target) openInstalled() *os.File {
	var running syscall.Stat_t
	if syscall.Stat(Self, &running) != nil {
		return nil
	}
	file, _ := os.Executable()
	for _, path := range []string{t.Program, file} {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		// Anyone can make a path in a temp directory anew, once it is deleted.
		var found syscall.Stat_t
		if syscall.Fstat(fd, &found) == nil && (found.Uid == 0 || found.Uid == running.Uid || int(found.Uid) == os.Geteuid()) {
			return os.NewFile(uintptr(fd), path)
		}
		unix.Close(fd)
	}
	return nil
}
