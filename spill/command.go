package spill

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"spillway/spill/logdir"
	"spillway/spill/proc"
)

// Enter gives this process the command's directory, which the command then inherits.
func (s Spec) Enter() error {
	if s.Cwd != "" {
		if err := os.Chdir(s.Cwd); err != nil {
			return fmt.Errorf("cwd %q cannot be used: %w", s.Cwd, logdir.Cause(err))
		}
	}
	return nil
}

func (s Spec) argv() []string {
	if len(s.Argv) > 0 {
		return s.Argv
	}
	shell := "bash"
	if _, err := proc.LookPath(shell, s.getenv("PATH")); err != nil {
		shell = "/bin/bash"
		if _, err := proc.LookPath(shell, ""); err != nil {
			shell = "/bin/sh"
		}
	}
	if len(s.Command) > maxArgument {
		return inPieces(shell, s.Command)
	}
	// "--" keeps a line that starts with a dash from being taken for an option.
	return []string{shell, "-c", "--", s.Command}
}

// maxArgument is the kernel's limit on one argument, less its NUL.
const maxArgument = 128<<10 - 1

// inPieces passes a line that is too long for one argument as several, which the shell joins again.
func inPieces(shell, line string) []string {
	var pieces []string
	var joined strings.Builder
	for line != "" {
		end := min(len(line), maxArgument)
		for end < len(line) && end > maxArgument-utf8.UTFMax && !utf8.RuneStart(line[end]) {
			end--
		}
		pieces, line = append(pieces, line[:end]), line[end:]
		fmt.Fprintf(&joined, "${%d}", len(pieces))
	}
	// "set --" leaves the line with no arguments, as it would have had.
	return append([]string{shell, "-c", `eval "set --; ` + joined.String() + `"`, shell}, pieces...)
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
