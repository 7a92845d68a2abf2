// Package editor keeps Git from waiting for a person who is not there.
//
// Git asks this program to be its editor. A fixed refusal would not do, because GIT_EDITOR outranks every
// other choice, and agents rely on those: `git -c core.editor=true rebase --continue` must still work.
package editor

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Command is the hidden command under which Git runs this program, as `spillway __editor USUAL FILE`.
const Command = "__editor"

const (
	// interactive editors wait for a person, and scripted ones never do, nor does one with such a flag.
	interactive = "vi vim vim.basic vim.tiny vim.nox vimdiff gvim mvim view nvim nano pico emacs emacsclient micro hx helix kak joe jed mg ne mcedit " +
		"editor sensible-editor code code-insiders codium cursor windsurf zed subl gedit kate idea"
	scripted = ": true false cat echo touch sed perl tee cp -es -Es --batch -batch --headless"
)

// Run replaces this process with the editor that Git would have chosen, unless that needs a person.
// usual is the editor that the command's caller had. Run returns only if it runs none.
func Run(usual string, files []string) error {
	if err := os.Unsetenv("GIT_EDITOR"); err != nil {
		return err
	}
	answer, _ := exec.Command("git", "var", "GIT_EDITOR").Output() // it fails if none is set and TERM is dumb
	chosen := cmp.Or(strings.TrimSpace(string(answer)), "vi")
	if needsPerson(chosen, usual) && !hasTerminal() {
		return fmt.Errorf("the editor %q would wait for a person, and this command has no terminal: "+
			"give Git the message with -m, -F or --no-edit, or set GIT_EDITOR to a script or to true", chosen)
	}
	return syscall.Exec("/bin/sh", append([]string{"sh", "-c", chosen + ` "$@"`, chosen}, files...), os.Environ())
}

// needsPerson takes an editor that it does not know for a person's if the caller had it, and for a script if the command chose it.
func needsPerson(chosen, usual string) bool {
	words := strings.Fields(chosen)
	has := func(list string) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			return slices.Contains(strings.Fields(list), filepath.Base(strings.Trim(word, `"'`)))
		})
	}
	// Any word may be the program, after env or an assignment.
	return !has(scripted) && (has(interactive) || chosen == usual)
}

// hasTerminal is true where the command has made one, as tmux and script do.
func hasTerminal() bool {
	terminal, err := os.Open("/dev/tty")
	return err == nil && terminal.Close() == nil
}
