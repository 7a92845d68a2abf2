// Package proc starts a command, and stops it together with all its descendants. It knows nothing of output.
package proc

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Command is a command that has started.
type Command struct {
	// Exited gets the exit code, which is -N for signal N.
	Exited <-chan int
	pid    int
	guard  guard
}

// Streams are a command's first three descriptors.
type Streams struct {
	Stdin, Stdout, Stderr *os.File
	// Terminal makes Stdin the command's controlling terminal. Without it the command has none to prompt on.
	Terminal bool
}

// Start runs argv in a session of its own. It collects
// every child of this process from then on, and takes them all for the command's: see HasChildren.
func Start(argv, environ []string, streams Streams) (*Command, error) {
	// Orphans then stay our descendants, where Stop can find them.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil && !errors.Is(err, unix.EINVAL) {
		return nil, err
	}
	searchPath := "/bin:/usr/bin" // as execvp(3) has it
	for _, variable := range environ {
		if value, found := strings.CutPrefix(variable, "PATH="); found {
			searchPath = value
		}
	}
	path, err := LookPath(argv[0], searchPath)
	if err != nil {
		return nil, err
	}
	guard := startGuard(streams.Stdout)
	attr := &syscall.ProcAttr{
		Env:   environ,
		Files: []uintptr{streams.Stdin.Fd(), streams.Stdout.Fd(), streams.Stderr.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: streams.Terminal},
	}
	pid, err := syscall.ForkExec(path, argv, attr)
	if errors.Is(err, syscall.ENOEXEC) { // a script with no "#!", as execvp(3) has it
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", path}, argv[1:]...), attr)
	}
	if err != nil {
		guard.dismiss()
		return nil, err
	}
	guard.watch(pid)
	return &Command{reap(pid), pid, guard}, nil
}

// LookPath is exec.LookPath for a PATH that need not be ours.
func LookPath(program, searchPath string) (string, error) {
	if strings.Contains(program, "/") {
		path, err := exec.LookPath(program)
		return path, errors.Unwrap(err)
	}
	for _, dir := range filepath.SplitList(searchPath) {
		if path, err := exec.LookPath(cmp.Or(dir, ".") + "/" + program); err == nil {
			return path, nil
		}
	}
	return "", exec.ErrNotFound
}

// HasChildren reports whether this process has any, as it may from a shell that became it. They, and the
// orphans that they leave, could not be told from a command's, so such a process must not call Start.
func HasChildren() bool {
	return !errors.Is(unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil), unix.ECHILD)
}

// NotFound reports whether an error of Start means that there is no such program.
func NotFound(err error) bool {
	return errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist)
}

// Stop ends the command and every descendant, and returns its exit code.
// A command that handled the signal and exited with 0 was still cut short, so it counts as ended by the signal.
func (c *Command) Stop(first syscall.Signal) (exitCode int) {
	self := os.Getpid()
	stopTree(first, func(p process) bool { return p.parent == self && p.pid != c.guard.pid })
	select {
	case exitCode = <-c.Exited:
	case <-time.After(grace): // it is another user's, or stuck in the kernel
	}
	return cmp.Or(exitCode, -int(first))
}

// Signal passes on one of PassedOn, and reports whether that has suspended the command.
// The signals of job control go to its process group, as they would from a terminal.
func (c *Command) Signal(sig syscall.Signal) (suspended bool) {
	if sig != syscall.SIGTSTP && sig != syscall.SIGCONT {
		_ = syscall.Kill(c.pid, sig)
		return false
	}
	// The kernel lets TSTP suspend nobody in a group that leads its own session, so STOP does that.
	hasHandler := false
	for _, p := range processes() {
		if sig == syscall.SIGTSTP && p.group == c.pid {
			stopped := p.takesDefault(sig) && syscall.Kill(p.pid, syscall.SIGSTOP) == nil
			suspended, hasHandler = suspended || stopped, hasHandler || !stopped
		}
	}
	_ = syscall.Kill(-c.pid, sig)
	// A handler usually tidies up and then suspends its process, which would fail here for the same reason.
	if suspended && hasHandler {
		const tidyTime = 200 * time.Millisecond
		time.Sleep(tidyTime)
		_ = syscall.Kill(-c.pid, syscall.SIGSTOP)
	}
	return suspended
}

// SignalGroup sends a signal to a process group of the command's, or with 0 to the one that it started in.
func (c *Command) SignalGroup(group int, sig syscall.Signal) {
	if group = cmp.Or(group, c.pid); group == c.pid && sig == syscall.SIGTSTP {
		c.Signal(sig)
		return
	}
	_ = syscall.Kill(-group, sig) // it may have ended by itself
}

// reap collects every child of this process, adopted ones included, and reports the end of pid.
func reap(pid int) <-chan int {
	exited := make(chan int, 1)
	go func() {
		for {
			var status syscall.WaitStatus
			switch child, err := syscall.Wait4(-1, &status, 0, nil); {
			case child == pid:
				exited <- exitCode(status)
				pid = 0
			case err != nil && !errors.Is(err, syscall.EINTR):
				return
			}
		}
	}()
	return exited
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return -int(status.Signal())
	}
	return status.ExitStatus()
}
