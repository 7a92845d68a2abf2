package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"spillway/integration/rig"
)

// A bareCase is a command, and a script that does something to it. The script must print the same, however the command is run.
type bareCase struct {
	name, command string
	// script runs in bash, where "${run[@]}" runs the command. Claude Code's launcher wraps a command only
	// if its output goes to a file, so the output goes to the file "out", which is printed at the end, unless the case is piped.
	script string
	piped  bool
	// want is what the bare shell prints, so that a case cannot pass by doing nothing.
	want string
	// except names the ways that the case does not fit. Claude Code's own line keeps a shell between it and the command.
	except string
}

// barePrelude gives a script its tools. "start" runs the command in the background, in a process group of its own.
const barePrelude = `await() { for _ in $(seq 1500); do eval "$1" && return; sleep .02; done; echo "never: $1"; }
start() { set -m; "${run[@]}" >out 2>&1 & pid=$!; set +m; await '[ -e up ]'; }
state() { cut -d' ' -f3 /proc/$1/stat; }
`

const (
	idle = "touch up; until [ -e release ] || ((SECONDS > 60)); do sleep .02; done"
	// repository has one commit, and a message that an editor would be asked for.
	repository = `git init -q .; git config user.name a; git config user.email a@example.com; git commit -q --allow-empty -m first
printf '#!/bin/sh\necho edited >"$1"\n' >edit; chmod +x edit; `
)

var bareCases = []bareCase{
	{
		name: "pgrep finds no process of ours", except: "claude",
		command: `pgrep -af no-such-worker-7f3a`, script: `"${run[@]}" >out 2>&1; echo $?`, want: "1\n",
	},
	{
		name:    "our process has a title in place of the command",
		command: ": marker-5d1e; " + idle,
		script:  `start; grep -aq marker-5d1e /proc/$pid/cmdline && [ $(cat /proc/$pid/comm) != bash ] && echo shown; touch release; wait $pid; echo $?`, want: "0\n",
	},
	{
		name: "pkill kills no process of ours", except: "claude",
		command: `cd . && pkill -f no-such-server-91c2`, script: `"${run[@]}" >out 2>&1; echo $?`, want: "1\n",
	},
	{
		name:    "a signal spares the caller's children, and their orphans",
		command: idle + "; echo never",
		script: `(sleep 60 & echo $! >child; (await '[ -e up ]'; setsid -f sh -c 'echo $$ >orphan; exec sleep 60') & exec "${run[@]}" >out 2>&1) &
await '[ -s orphan ]'; kill $!; wait $!; echo $?; kill $(cat child orphan) && echo both were alive`,
		want: "143\nboth were alive\n",
	},
	{
		name: "a signal spares the tee that takes the output", piped: true,
		command: "echo partial; " + idle,
		script:  `"${run[@]}" > >(tee copy >/dev/null; touch done) & await '[ -e up ]'; kill $!; touch release; await '[ -e done ]'; head -1 copy`,
		want:    "partial\n",
	},
	{
		name:    "an interrupt ends the script too",
		command: ": >up; exec sleep 60",
		script:  `set -m; bash -c '"$@" >out 2>&1; echo NEXT' - "${run[@]}" & set +m; await '[ -e up ]'; kill -INT -$!; wait $!; echo $?`,
		want:    "130\n",
	},
	{
		name:    "the parent sees the signal",
		command: "echo $$ >up; exec sleep 60",
		script: `for sig in 1 2 15; do rm -f up; python3 -c 'import os, signal, subprocess, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)
p = subprocess.Popen(sys.argv[2:], stdout=open("out", "w"))
while not os.path.exists("up"): time.sleep(.02)
p.send_signal(int(sys.argv[1])); print(p.wait())' $sig "${run[@]}"; done`,
		want: "-1\n-2\n-15\n",
	},
	{
		name:    "a command that handles a signal keeps its status",
		command: "trap 'echo tidy; exit 3' TERM; { " + idle + "; } 2>/dev/null", script: `start; kill $pid; wait $pid; echo $?`, want: "3\ntidy\n",
	},
	{
		name: "a loop ends when its reader has gone", piped: true,
		command: "while :; do echo more; sleep .01; done", script: `"${run[@]}" | true; echo ${PIPESTATUS[0]}`, want: "141\n",
	},
	{
		name: "and so does one behind a filter", piped: true,
		command: "yes | grep y", script: `"${run[@]}" 2>/dev/null | true; echo ${PIPESTATUS[0]}`, want: "141\n",
	},
	{
		name: "a command that writes nothing needs no reader", piped: true,
		command: "sleep .3; echo finished >out", script: `"${run[@]}" | true; echo ${PIPESTATUS[0]}`, want: "0\nfinished\n",
	},
	{
		name: "standard error outlasts the reader of standard output", piped: true, except: "opencode",
		command: "echo lost; " + idle + "; echo kept >&2; exit 3",
		script:  `"${run[@]}" 2>out | { await '[ -e up ]'; exec <&-; touch release; }; echo ${PIPESTATUS[0]}`, want: "3\nkept\n",
	},
	{
		name: "a signal ends a write that nobody reads", piped: true,
		command: "touch up; echo blocked",
		script: `mkfifo full; exec 3<>full; dd if=/dev/zero of=full bs=4096 oflag=nonblock 2>/dev/null
"${run[@]}" >full & await '[ -e up ]'; sleep .5; kill $!; wait $!; echo $?`,
		want: "143\n",
	},
	{
		name:    "inherited descriptors",
		command: "for fd in 3 4 5 6 7 8 9 12 14 15 17 19; do cat /dev/fd/$fd; done; ls /proc/self/fd | wc -l",
		script: `for fd in $(ls /proc/$$/fd); do ((fd < 3)) || eval "exec $fd<&-"; done
for fd in 3 4 5 6 7 8 9 12 14 15 17 19; do printf "$fd," >f$fd; eval "exec $fd<f$fd"; done; "${run[@]}" >out`,
		want: "3,4,5,6,7,8,9,12,14,15,17,19,16\n",
	},
	{
		name:    "make's jobserver",
		command: "make -s inner",
		script: `printf 'outer:\n\t+@./wrapped >out 2>&1\ninner: a b\na b:\n\t@touch $@.up; until [ -e a.up -a -e b.up ]; do sleep .02; done; echo together\n' >Makefile
printf '#!/bin/bash\nexec %s\n' "${run[*]@Q}" >wrapped; chmod +x wrapped; timeout 30 make -s -j2 outer`,
		want: "together\ntogether\n",
	},
	{
		name:    "ignored signals stay ignored",
		command: "for sig in HUP INT TSTP TTIN TTOU; do kill -$sig $$; done; echo alive",
		script:  `trap '' HUP INT TSTP TTIN TTOU; "${run[@]}" >out`, want: "alive\n",
	},
	{
		name:    "signals that are the command's to deal with",
		command: `for sig in USR1 USR2 ALRM WINCH TSTP CONT; do trap "echo $sig; : >$sig" $sig; done; mkfifo never; exec 3<>never; : >up; until [ -e release ] || ((SECONDS > 60)); do read -t .02 -u 3; done; :`,
		script:  `start; for sig in USR1 USR2 ALRM WINCH TSTP CONT; do kill -$sig $pid; await "[ -e $sig ]"; done; touch release; wait $pid; echo $?`,
		want:    "0\nUSR1\nUSR2\nALRM\nWINCH\nTSTP\nCONT\n",
	},
	{
		name: "a signal reaches the last command of a list", except: "claude",
		command: `cd . && python3 -c 'import signal, sys, time; signal.signal(signal.SIGUSR1, lambda *_: sys.exit(7)); open("up", "w"); [time.sleep(.02) for _ in range(2000)]'`,
		script:  `start; kill -USR1 $pid; wait $pid; echo $?`, want: "7\n",
	},
	{
		name:    "suspending and resuming",
		command: "echo $$ >shell; " + idle + "; echo resumed",
		script: `start; kill -TSTP -$pid; await '[ $(state $pid)$(state $(cat shell)) = TT ]'
kill -CONT -$pid; touch release; await '[ ! -e /proc/$pid ]'`,
		want: "resumed\n",
	},
	{
		name: "suspending a command that tidies up first",
		command: `exec python3 -c 'import os, signal, subprocess
def tidy(*_):
    signal.signal(signal.SIGTSTP, signal.SIG_DFL); os.kill(os.getpid(), signal.SIGTSTP)
signal.signal(signal.SIGTSTP, tidy); subprocess.run(["bash", "-c", "` + idle + `"]); print("resumed")'`,
		script: `start; kill -TSTP -$pid; await '[ $(state $pid) = T ]'; kill -CONT -$pid; touch release; await '[ ! -e /proc/$pid ]'`,
		want:   "resumed\n",
	},
	{
		name: "no PATH", except: "claude",
		command: "echo ran", script: `run[0]=$(command -v "${run[0]}"); env -u PATH "${run[@]}" >out`, want: "ran\n",
	},
	{
		name:    "an editor that the command chooses",
		command: "git -c core.editor=./edit commit -q --allow-empty; EDITOR=./edit git commit -q --allow-empty; EDITOR=true git commit -q --amend --allow-empty; git log --format=%s",
		script:  repository + `EDITOR=vim "${run[@]}" >out 2>&1`, want: "edited\nedited\nfirst\n",
	},
	{
		name:    "Git's own variables",
		command: "git commit -q --amend --allow-empty; git log --format=%s; echo $GIT_TERMINAL_PROMPT",
		script:  repository + `GIT_EDITOR=./edit GIT_TERMINAL_PROMPT=1 "${run[@]}" >out 2>&1`, want: "edited\n1\n",
	},
}

// TestWrappedIsAsBare runs each case in the bare shell and through every wrapper.
func TestWrappedIsAsBare(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"git", "make", "pgrep", "python3"} {
		rig.NeedProgram(t, program)
	}
	ways := map[string]func(b *rig.Box, command string) []string{
		"bare": func(_ *rig.Box, command string) []string { return []string{"bash", "-c", command} },
		"run":  func(_ *rig.Box, command string) []string { return []string{"spillway", "run", "-c", command} },
		"wait": func(_ *rig.Box, command string) []string {
			return []string{"spillway", "run", "--wait", "60", "-c", command}
		},
		"claude": func(b *rig.Box, command string) []string {
			b.Must("setup", "claude")
			return []string{claudePrefix(b), claudeLine(b, command)}
		},
		"opencode": func(b *rig.Box, command string) []string {
			b.Must("setup", "opencode")
			return []string{installedIn(b, userSettings(b, "opencode")).Shell, "-c", command}
		},
	}
	// These are what a wrapper adds on purpose: opencode's exit status, and a slow command's live log.
	ours := regexp.MustCompile(`(?m)^\[(exit status |spillway: still running).*\n`)
	for _, c := range bareCases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			// One way at a time, or one's pgrep would find another's command.
			for way, argv := range ways {
				if way == c.except || way == "claude" && c.piped {
					continue
				}
				t.Run(way, func(t *testing.T) {
					b := rig.New(t).With("SHELL=/bin/bash")
					// The command is in a file, so that the script's own process does not show it.
					words := strings.Join(argv(b, c.command), "\x00") + "\x00"
					rig.Check(t, os.WriteFile(filepath.Join(b.Work, "argv"), []byte(words), 0o600))
					out := b.Shell(fmt.Sprintf("%smapfile -d '' run <argv; : >out\n%s\ncat out; touch release", barePrelude, c.script))
					if got := ours.ReplaceAllString(out.Stdout, ""); got != c.want {
						t.Errorf("got %q, want %q; standard error: %s", got, c.want, out.Stderr)
					}
				})
			}
		})
	}
}
