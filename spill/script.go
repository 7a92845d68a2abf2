package spill

import (
	"path/filepath"
	"slices"
	"strings"

	"spillway/spill/proc"
	"spillway/spill/shell"
)

// Span is a range of bytes.
type Span struct{ From, To int }

// script is the shell line that a command runs.
type script struct {
	text    string
	dialect shell.Dialect
	// with returns the command's arguments with another line in its place.
	with func(text string) []string
}

// script finds the line in a command such as `bash -c LINE`, unless that is to run as written.
func (s Spec) script(argv []string) (found script, ok bool) {
	at := 2
	if len(argv) > 3 && argv[2] == "--" {
		at++
	}
	// With SHELLOPTS, bash may trace from its start.
	traces := strings.Contains(s.getenv("SHELLOPTS"), "xtrace") || strings.Contains(s.getenv("SHELLOPTS"), "verbose")
	if s.AsWritten || meansOn(s.getenv(shell.AsWrittenVariable)) || traces || len(s.Command) > maxArgument ||
		len(argv) <= at || !slices.Contains([]string{"-c", "-lc", "-ec"}, argv[1]) {
		return found, false
	}
	found.text = argv[at]
	if s.Eval != nil {
		found.text = s.Label
	}
	found.with = func(text string) []string {
		if s.Eval != nil {
			text = argv[at][:s.Eval.From] + Quote(text) + argv[at][s.Eval.To:]
		}
		return slices.Concat(argv[:at], []string{text}, argv[at+1:])
	}
	if !shell.MayHideStatus(found.text) {
		return found, false
	}
	found.dialect, ok = s.dialectOf(argv[0])
	return found, ok
}

// dialectOf follows a link such as /bin/sh. zsh behaves as zsh only under its own name.
func (s Spec) dialectOf(program string) (dialect shell.Dialect, ok bool) {
	name := filepath.Base(program)
	if name == "sh" {
		path, _ := proc.LookPath(program, s.getenv("PATH"))
		path, _ = filepath.EvalSymlinks(path)
		return shell.Dialect(filepath.Base(path)), slices.Contains([]string{"bash", "dash"}, filepath.Base(path))
	}
	return shell.Dialect(name), slices.Contains([]string{"bash", "dash", "zsh"}, name)
}
