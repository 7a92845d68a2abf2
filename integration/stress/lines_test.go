package stress

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

// grammar makes shell lines whose bare result does not depend on timing.
type grammar struct {
	*rand.Rand
	shell string
	// bodies are those of the here-documents that wait for the next newline.
	bodies []string
}

func (g *grammar) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// only returns text in the named shells, and otherwise something harmless.
func (g *grammar) only(shells, text, otherwise string) string {
	if strings.Contains(shells, g.shell) {
		return text
	}
	return otherwise
}

const lineFunctions = `f() { echo "f $1"; echo f-err >&2; return 3; }; ends() { echo in; exit 4; }; was() { echo "was $?"; }; `

func (g *grammar) line() string {
	text := g.pick("", "", "set -e; ", "set -eu\n", "set -a; ", "set -C; ", "IFS=:; ", "# a comment\n",
		g.only("bash zsh", "set -o pipefail; ", ""), g.only("bash zsh", "set -eo pipefail\n", ""),
		`trap 'echo "exit trap $?"' EXIT; `, g.only("bash zsh", "trap 'echo err trap' ERR; ", ""), "alias hi='echo a; echo b'\n",
		g.only("bash", "shopt -s lastpipe; ", ""), ". ./sourced; ") + lineFunctions + g.step()
	for range g.IntN(4) {
		separator := g.pick("; ", "; ", " && ", " && ", " || ", "\n", " # note\n", " &&\n", " ;\n\n", " \\\n && ")
		if strings.HasSuffix(separator, "\n") {
			separator += g.flush()
		}
		text += separator + g.step()
	}
	if len(g.bodies) > 0 {
		return text + "\n" + g.flush()
	}
	return text + g.pick("", "", ";", "\n", " # end")
}

func (g *grammar) flush() string {
	defer func() { g.bodies = nil }()
	return strings.Join(g.bodies, "")
}

func (g *grammar) step() string {
	switch g.IntN(12) {
	case 0, 1:
		return g.pick(`echo "status $?"`, `echo "last $_"`, "cd sub", "cd nowhere", "pwd", "v=1", `echo "v=${v-}"`, "v=$(exit 2)", "was", "hi", "exit 5", "read -r v",
			g.only("bash", `echo "${PIPESTATUS[*]}"`, g.only("zsh", `echo "$pipestatus"`, "true")), "sh -c 'kill -TERM $$'", "{ true & wait; }")
	case 2:
		return g.pick("", "", "! ") + g.command()
	case 3:
		return fmt.Sprintf(g.pick("( %s )", "(%s) 2>&1", "{ %s; }", "( cd . && %s )", "if %s; then echo yes; fi", "for i in 1 2; do %s; done", "! %s", "%s >|file; cat file"), g.pipeline())
	case 4:
		return "seq 90000 " + g.merge() + g.pick("head -1", "grep -m1 5", "head -c 10 | tail -1", "true") // always more than a pipe holds
	}
	return g.pipeline()
}

func (g *grammar) merge() string {
	return g.pick("2>&1 | ", "2>&1 | ", "2>&1|", "| ", "2>/dev/null | ", g.only("bash dash", "2>&1 >/dev/null | ", "| "), g.only("bash zsh", "|& ", "| "))
}

// pipeline ends in filters that read all of their input.
func (g *grammar) pipeline() string {
	text := g.command() + " " + g.merge()
	for {
		text += g.pick("tail -2", "tail -n 1", "grep -c .", "grep 1", "grep -v 1", "wc -l", "sed s/1/x/", "cat", "sort -r", "{ cat; exit 6; }", "tee /dev/null")
		if g.IntN(4) > 0 {
			return text
		}
		text += " | "
	}
}

func (g *grammar) command() string {
	if g.IntN(10) == 0 {
		g.bodies = append(g.bodies, "body 1 $((1+1)) ) }\n'quote\nEOF\n")
		return g.pick("cat <<EOF", "cat <<'EOF'", "<<-EOF cat")
	}
	return g.pick("seq 12", "seq 30000 | tail -3", "true", "false", "f arg", "ends", "was", "hi", "cat", "no-such-program", "ls no-such-file", "./crash",
		"sh -c 'echo out; echo err >&2; exit 2'", `V="a b" printenv V`, "printenv SHLVL", "ls /proc/self/fd", "env | sort | grep -c .", `seq $(echo 2; echo sub >&2)`, "seq ${unset_name}",
		"( echo a; false; echo b )", "{ echo a; false; echo b; }", "if false; then :; else seq 2; fi", "for n in 1 2; do seq $n; false; done",
		"case x in x) seq 3;; esac", "while read -r l; do echo \"<$l>\"; done", "( trap 'echo own trap' EXIT; exit 7 )", "seq \\\n 3", "seq 'multi\nline'", "2>&1 seq 3",
		"seq 3 <no-such-file", "printf '%s\\n' é \"$?\"", "ls *.none", g.only("bash zsh", "cat <(seq 2)", "seq 2"), g.only("bash zsh", "cat <<<here", "seq 1"), g.only("bash zsh", "[[ a = b ]]", "test a = b"))
}

// behaviour is what a line did, less our findings, and less what differs from one bare run to the next: the order
// in which a pipeline's processes write to standard error, and the shell's report of a crash, which has pids in it.
func behaviour(r rig.Output) string {
	crashes := regexp.MustCompile(`(?m)^(bash: line \d+: +\d+ (Segm|Done|Exit|Brok).*\n( {5}.*\n)*|Segmentation fault\n)`)
	stderr, _, _ := strings.Cut(r.Stderr, "[spillway: ")
	return fmt.Sprint(r.Status, crashes.ReplaceAllString(r.Stdout, ""), slices.Sorted(strings.FieldsSeq(crashes.ReplaceAllString(stderr, ""))))
}

// TestObservedLinesBehaveAsBare is the proof that observing a line changes nothing but what we add at the end.
func TestObservedLinesBehaveAsBare(t *testing.T) {
	for n, shell := range []string{"bash", "zsh", "dash"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			rig.NeedProgram(t, shell)
			b := rig.New(t).With("GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0", "PYTHONUNBUFFERED=1") // which run would otherwise add
			b.Shell(`mkdir sub; echo 'sourced=1' >sourced; printf '#!/bin/sh\necho 1; kill -SEGV $$\n' >crash; chmod +x crash; cp crash sub`)
			g, lines, observed := &grammar{Rand: randomFor(n), shell: shell}, sized(150, 2000), 0
			for range lines {
				line := g.line()
				run := func(cmd *exec.Cmd) rig.Output {
					_, _ = os.Remove(b.Path("work", "file")), os.Remove(b.Path("work", "sub", "file"))
					cmd.Stdin = strings.NewReader("in 1\nin 2\n")
					return b.Finish(cmd)
				}
				bare := run(b.Program(shell, "-c", line))
				r := rig.Decode[api.Result](b, run(b.Command("run", "--json", "--timeout", "60", "--max-output-size", "1MB", "--no-spill", "--", shell, "-c", line)))
				wrapped := rig.Output{Stdout: r.Stdout, Stderr: r.Stderr, Status: max(r.ExitCode, -1)} // as os/exec has a signal
				if behaviour(bare) != behaviour(wrapped) {
					t.Errorf("%s\nbare: %#v\nours: %#v", line, bare, wrapped)
				}
				if len(r.Stages) > 0 {
					observed++
				}
			}
			if t.Logf("%d of %d lines were observed", observed, lines); observed < lines*2/3 {
				t.Error("too few to prove anything")
			}
		})
	}
}
