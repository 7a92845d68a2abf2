// Package proc starts a command, and stops it together with all its descendants. It knows nothing of output.
package proc

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Command is a command that has started.
type Command struct {
	// Exited gets the exit code, which is -N for signal N.
	Exited <-chan int
	guard  guard
}

// Start runs argv in a session of its own, where it has no terminal to prompt on. It collects
// every child of this process from then on, so the caller may wait for no other.
func Start(argv []string, stdin, stdout, stderr *os.File) (*Command, error) {
	// Orphans then stay our descendants, where Stop can find them.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil && !errors.Is(err, unix.EINVAL) {
		return nil, err
	}
	path, err := exec.LookPath(argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return nil, errors.Unwrap(err)
	}
	guard := startGuard(stdout)
	attr := &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{stdin.Fd(), stdout.Fd(), stderr.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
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
	return &Command{reap(pid), guard}, nil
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

// Release lets whatever the command left in the background outlive this process.
func (c *Command) Release() { c.guard.dismiss() }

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
