package spill

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"spillway/spill/logdir"
)

// Enter gives this process the command's directory and environment, which the command then inherits.
func (s Spec) Enter() error {
	if s.Cwd != "" {
		if err := os.Chdir(s.Cwd); err != nil {
			return fmt.Errorf("cwd %q cannot be used: %w", s.Cwd, logdir.Cause(err))
		}
		if err := os.Setenv("PWD", s.Cwd); err != nil {
			return err
		}
	}
	for name, value := range s.Env {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

func (s Spec) argv() []string {
	if len(s.Argv) > 0 {
		return s.Argv
	}
	// "--" keeps a line that starts with a dash from being taken for an option.
	for _, shell := range []string{"bash", "/bin/bash"} {
		if _, err := exec.LookPath(shell); err == nil {
			return []string{shell, "-c", "--", s.Shell}
		}
	}
	return []string{"/bin/sh", "-c", "--", s.Shell}
}

// label is the command as a person would have typed it.
func (s Spec) label() string {
	if s.Label != "" {
		return s.Label
	}
	words := make([]string, len(s.Argv))
	for i, word := range s.Argv {
		words[i] = Quote(word)
	}
	return s.Shell + strings.Join(words, " ")
}

// Quote makes a string one word of a shell line.
func Quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// start runs argv in a session of its own, where it has no terminal to prompt on.
func start(argv []string, stdin, stdout, stderr *os.File) (pid int, err error) {
	// Orphans then stay our descendants, where a timeout can find them.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil && !errors.Is(err, unix.EINVAL) {
		return 0, err
	}
	path, err := exec.LookPath(argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return 0, logdir.Cause(errors.Unwrap(err))
	}
	attr := &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{stdin.Fd(), stdout.Fd(), stderr.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	}
	pid, err = syscall.ForkExec(path, argv, attr)
	if errors.Is(err, syscall.ENOEXEC) { // a script with no "#!", as execvp(3) has it
		return syscall.ForkExec("/bin/sh", append([]string{"sh", path}, argv[1:]...), attr)
	}
	return pid, err
}

func notStarted(program string, err error) Result {
	r := Result{ExitCode: -1, Status: StatusCannotRun, Error: fmt.Sprintf("cannot run %q: %v", program, err)}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		r.Status = StatusNotFound
	}
	r.Stderr = "spillway: " + r.Error + "\n"
	return r
}

// reap collects every child of this process, adopted ones included, and reports the end of pid.
func reap(pid int) <-chan syscall.WaitStatus {
	ended := make(chan syscall.WaitStatus, 1)
	go func() {
		for {
			var status syscall.WaitStatus
			switch child, err := syscall.Wait4(-1, &status, 0, nil); {
			case child == pid:
				ended <- status
				pid = 0
			case err != nil && !errors.Is(err, syscall.EINTR):
				return
			}
		}
	}()
	return ended
}
