package spill

import (
	"os"
	"strconv"
	"syscall"
)

// guard stops the command if the supervisor is killed and cannot. It is a shell
// that waits on a pipe, and becomes this program only if the pipe closes without
// a word: starting a second Go process for every command would double its cost.
type guard struct {
	pid  int
	pipe *os.File
}

const guardScript = `read _ || exec /proc/self/fd/3 "$1" "$2"`

// startGuard is best effort: with no shell there is no guard.
func startGuard(argument string, command int) (g guard) {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return g
	}
	defer self.Close()
	read, write, err := os.Pipe()
	if err != nil {
		return g
	}
	defer read.Close()
	// Its outputs are the pipe's read end too: it must not hold the caller's.
	g.pipe = write
	g.pid, _ = syscall.ForkExec("/bin/sh", []string{"sh", "-c", guardScript, "spillway-guard", argument, strconv.Itoa(command)},
		&syscall.ProcAttr{
			Dir:   "/",
			Files: []uintptr{read.Fd(), read.Fd(), read.Fd(), self.Fd()},
			Sys:   &syscall.SysProcAttr{Setsid: true},
		})
	return g
}

// dismiss waits for the guard, because a container may have no init to collect it.
func (g guard) dismiss() {
	if g.pid > 0 {
		_, _ = g.pipe.WriteString("\n")
		_, _ = syscall.Wait4(g.pid, nil, 0, nil)
	}
	g.pipe.Close()
}
