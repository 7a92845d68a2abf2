package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// guard stops the command if the supervisor is killed and cannot. It is a shell
// that waits on a pipe, and becomes this program only if the pipe closes without
// a last word: starting a second Go process for every command would double its cost.
type guard struct {
	pid  int
	pipe *os.File
}

const guardScript = `read pid; read _ || exec /proc/self/fd/3 "$1" "$2" "$pid"`

// AbandonCommand is the hidden command under which the program calls Abandon, with the next two arguments.
const AbandonCommand = "__abandon"

// startGuard comes before the command, so that no moment is unguarded. With no shell there is no guard.
func startGuard(output *os.File) (g guard) {
	self, err := syscall.Open("/proc/self/exe", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return g
	}
	defer syscall.Close(self)
	var ends [2]int
	if syscall.Pipe2(ends[:], syscall.O_CLOEXEC) != nil {
		return g
	}
	defer syscall.Close(ends[0])
	g.pipe = os.NewFile(uintptr(ends[1]), "guard")
	pipeName, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(output.Fd())))
	// Its outputs are the pipe's read end too: it must not hold the caller's.
	read := uintptr(ends[0])
	g.pid, _ = syscall.ForkExec("/bin/sh", []string{"sh", "-c", guardScript, "spillway-guard", AbandonCommand, pipeName},
		&syscall.ProcAttr{Dir: "/", Files: []uintptr{read, read, read, uintptr(self)}, Sys: &syscall.SysProcAttr{Setsid: true}})
	return g
}

func (g guard) watch(command int) { _, _ = g.pipe.WriteString(strconv.Itoa(command) + "\n") }

// dismiss waits for the guard, because a container may have no init to collect it.
func (g guard) dismiss() {
	if g.pid > 0 {
		_, _ = g.pipe.WriteString("\n\n")
		_, _ = syscall.Wait4(g.pid, nil, 0, nil)
	}
	g.pipe.Close()
}

// Abandon stops the command of a supervisor that was killed: its session, and all
// that descends from that. If the supervisor died before it could name the command,
// that is whoever holds its pipe. Later that might be a stranger, such as ssh's master.
func Abandon(pipeName, pid string) {
	session, err := strconv.Atoi(pid)
	stopTree(syscall.SIGTERM, func(p process) bool {
		if err == nil {
			return p.session == session && session > 1
		}
		return holds(p.pid, pipeName)
	})
}

func holds(pid int, pipeName string) bool {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, link := range links {
		if target, _ := os.Readlink(link); target == pipeName && strings.HasPrefix(target, "pipe:") {
			return true
		}
	}
	return false
}
