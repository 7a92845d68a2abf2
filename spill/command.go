package spill

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"spillway/spill/logdir"
)

// Enter gives this process the command's directory and environment, which the command then inherits.
func (s *Spec) Enter() error {
	s.Home = os.Getenv("HOME") // the command may be given another
	if s.Cwd != "" {
		if err := os.Chdir(s.Cwd); err != nil {
			return fmt.Errorf("cwd %q cannot be used: %w", s.Cwd, logdir.Cause(err))
		}
		if err := os.Setenv("PWD", s.Cwd); err != nil {
			return err
		}
	}
	// A spillway that the command runs is then in the same session, and finds this session's last log.
	if s.Session != "" {
		if err := os.Setenv(SessionVariable, s.Session); err != nil {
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

// derivedVariable repeats SessionVariable where a wrapper or an MCP server made the name up.
const derivedVariable = "SPILLWAY_DERIVED_SESSION"

// OwnSession returns the session of a wrapper or an MCP server: the one that the user chose, or else the
// one that it derived. A name that was derived for an outer agent, and inherited from its command, is nobody's choice.
func OwnSession(chosen, derived string) string {
	if chosen != "" && chosen != os.Getenv(derivedVariable) {
		return chosen
	}
	_ = os.Setenv(derivedVariable, derived) // a name that cannot be set is refused with the request
	return derived
}

func (s Spec) argv() []string {
	if len(s.Argv) > 0 {
		return s.Argv
	}
	// "--" keeps a line that starts with a dash from being taken for an option.
	for _, shell := range []string{"bash", "/bin/bash"} {
		if _, err := exec.LookPath(shell); err == nil {
			return []string{shell, "-c", "--", s.Command}
		}
	}
	return []string{"/bin/sh", "-c", "--", s.Command}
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
	return s.Command + strings.Join(words, " ")
}

// Quote makes a string one word of a shell line.
func Quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// ExpandHome expands a leading "~/", which no shell has done in a variable, a unit or JSON, or after "=".
func ExpandHome(path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found && os.Getenv("HOME") != "" {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return path
}
