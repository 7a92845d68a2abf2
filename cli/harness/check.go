package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"spillway/spill"
)

// trialTimeout is how long a launcher or a binary has for a trial that does nothing.
const trialTimeout = 10 * time.Second

// Repeat is the fix for what setup itself can mend: to run it again, with the flags that it had.
func (s Setup) Repeat() string {
	words, where := []string{"spillway", "setup", s.Name}, ""
	if s.Repository != "" {
		words, where = append(words, "--here"), " in "+s.Repository
	}
	for _, flag := range s.Manifest.Flags {
		words = append(words, spill.Quote(flag))
	}
	return "run `" + strings.Join(words, " ") + "`" + where
}

// Check follows a setup from the settings to the binary, and returns what is in the way. version is that of this program.
func (s Setup) Check(ctx context.Context, version string) []Obstacle {
	program, err := s.program()
	switch {
	case err != nil:
		return []Obstacle{{Problem: fmt.Sprintf("%s cannot be read: %v", s.Path, err), Fix: "mend it"}}
	case program == "":
		return []Obstacle{{Problem: s.Path + " no longer names Spillway", Fix: s.Repeat() + ", or the same with --remove"}}
	case s.foreignHook() != "":
		return []Obstacle{{Problem: s.Path + " names only a hook that was set up elsewhere, " + program, Fix: s.Repeat(), Minor: true, Unused: true}}
	}
	var found *Obstacle
	if wrapper, wraps := s.Harness.(Wrapper); wraps {
		found = checkLauncher(ctx, program, wrapper.Trial(), version)
	} else if s.Repository == "" || program == s.Manifest.Binary {
		found = checkBinary(ctx, program, version)
	} else if _, err := exec.LookPath(program); err != nil { // anyone may have written a repository's settings, so what they name is not run
		found = &Obstacle{Problem: fmt.Sprintf("the binary %s does not run: %v", program, errors.Unwrap(err))}
	}
	obstacles := s.Harness.Obstacles(s)
	if found != nil {
		found.Fix = s.Repeat()
		obstacles = append([]Obstacle{*found}, obstacles...)
	}
	return obstacles
}

func checkLauncher(ctx context.Context, launcher string, trial []string, version string) *Obstacle {
	if !isOwnLauncher(launcher) { // and so not one to run
		return &Obstacle{Problem: "the launcher " + launcher + " is not this user's"}
	}
	if _, err := try(ctx, launcher, trial...); err != nil {
		return &Obstacle{Problem: fmt.Sprintf("the launcher %s does not run: %v", launcher, err)}
	}
	binary := binaryOf(ctx, launcher)
	if binary == "" {
		return &Obstacle{Problem: "the launcher " + launcher + " only passes commands on, as it does after --remove"}
	}
	if _, err := exec.LookPath(binary); err != nil {
		if other, err := exec.LookPath("spillway"); err == nil && checkBinary(ctx, other, version) == nil {
			return &Obstacle{Problem: "the binary " + binary + " is gone, so the launcher depends on finding spillway on the harness's PATH", Minor: true}
		}
	}
	return checkBinary(ctx, binary, version)
}

// binaryOf returns the binary that a launcher calls, or "". The path is in the shell's quoting, so the shell reads it.
func binaryOf(ctx context.Context, launcher string) string {
	script, _ := os.ReadFile(launcher)
	for line := range strings.Lines(string(script)) {
		if quoted, found := strings.CutPrefix(line, "spillway="); found {
			binary, _ := try(ctx, "/bin/sh", "-c", "printf %s "+quoted)
			return binary
		}
	}
	return ""
}

func checkBinary(ctx context.Context, binary, version string) *Obstacle {
	answer, err := try(ctx, binary, "--version")
	theirs, isSpillway := strings.CutPrefix(answer, "spillway version ")
	switch {
	case err != nil:
		return &Obstacle{Problem: fmt.Sprintf("the binary %s does not run: %v", binary, err)}
	case !isSpillway:
		return &Obstacle{Problem: "the binary " + binary + " is not Spillway"}
	case theirs != version:
		return &Obstacle{Problem: fmt.Sprintf("the binary %s is version %s, and this program is %s", binary, theirs, version), Minor: true}
	}
	return nil
}

// try runs a program and returns what it printed. Its input is an empty JSON object, which a hook takes for an event that is none of its business.
func try(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.WaitDelay = strings.NewReader("{}"), time.Second
	output, err := cmd.Output()
	if exit, ended := errors.AsType[*exec.ExitError](err); ended && len(exit.Stderr) > 0 {
		err = fmt.Errorf("%w: %.200s", err, bytes.Join(bytes.Fields(exit.Stderr), []byte(" ")))
	} else if failed, ok := errors.AsType[*os.PathError](err); ok {
		err = failed.Err
	}
	return strings.TrimSpace(string(output)), err
}
