package setup

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"spillway/spill"
)

// WrapCommand is the hidden command that a launcher runs, as
// `spillway __wrap HARNESS CHAIN [FLAG...] -- [ARG...]`.
const WrapCommand = "__wrap"

// Binary returns a lasting path to this program. Its name on the PATH comes
// first, because a package manager keeps that link through upgrades.
func Binary() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if named, err := exec.LookPath("spillway"); err == nil && filepath.IsAbs(named) && sameFile(named, self) {
		return named, nil
	}
	if strings.Contains(self, "/go-build") {
		return "", errors.New("`go run` deletes its binary, so settings cannot name it: use `go install ./cli/spillway` first")
	}
	return self, nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// PrefixLine quotes a shell prefix as Claude Code does: it is a program, and from the last " -" on, arguments.
func PrefixLine(prefix string) string {
	if at := strings.LastIndex(prefix, " -"); at > 0 {
		return spill.Quote(prefix[:at]) + prefix[at:]
	}
	return spill.Quote(prefix)
}

// script is a launcher. A harness fails every command whose wrapper is missing,
// so settings name this script, which does without Spillway if it has to.
func (r Request) script(chain string) string {
	words := []string{`"$spillway"`, WrapCommand, string(r.Harness), spill.Quote(chain)}
	for _, flag := range r.Flags {
		words = append(words, spill.Quote(flag))
	}
	run := "exec " + strings.Join(words, " ") + ` -- "$@"`
	if r.Harness == Gemini {
		// Gemini CLI takes a hook's failure as an order to withhold the tool's result.
		run = strings.Join(words, " ") + " --"
	}
	return header(r.Harness) + fmt.Sprintf(`spillway=%s
[ -x "$spillway" ] || spillway=$(command -v spillway)
shopt -s execfail 2>/dev/null
[ -x "$spillway" ] && [ -s "$spillway" ] && %s
`, spill.Quote(r.Binary), run) + unwrapped(r.Harness, chain)
}

// retiredScript stands in for a launcher that a running harness may still call.
func retiredScript(h Harness, chain string) string { return header(h) + unwrapped(h, chain) }

// header prefers bash, since dash drops exported functions and any variable with an
// odd name. With -p it reads no start-up file, which the command's own shell will.
func header(h Harness) string {
	shell := "/bin/sh"
	if _, err := os.Stat("/bin/bash"); err == nil {
		shell = "/bin/bash -p"
	}
	return fmt.Sprintf("#!%s\n# Written by `spillway setup %s`.\n", shell, h)
}

// unwrapped runs a call as its harness would have.
func unwrapped(h Harness, chain string) string {
	switch {
	case h == Gemini:
		return "exit 0\n"
	case h == OpenCode:
		return "exec " + spill.Quote(chain) + ` "$@"` + "\n"
	case chain != "":
		return "exec " + PrefixLine(chain) + ` "$@"` + "\n"
	}
	return `case $1 in *'pwd -P >| '*) case $SHELL in *bash* | *zsh*) exec "$SHELL" -c "$1" ;; esac ;; esac
exec bash --norc -c "$1"
`
}
