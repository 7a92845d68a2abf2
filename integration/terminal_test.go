package integration

import (
	"strings"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

// answer sends a line to the last job, and returns its output up to a pattern.
func answer(b *rig.Box, text, until string, flags ...string) string {
	b.T.Helper()
	reply := jobReply(b, "send", append(flags, "--until", until, "last", text)...)
	if !*reply.Matched {
		b.T.Fatalf("after %q nothing matched %q: %+v", text, until, reply)
	}
	return reply.Stdout
}

func TestPythonsREPL(t *testing.T) {
	rig.NeedProgram(t, "python3")
	asOwnerAndGuest(t, func(t *testing.T, b, owner *rig.Box) {
		b = b.With("PYTHON_BASIC_REPL=1")
		equal(t, "the prompt", rig.JSON[api.Result](b, "run", "--tty", "--until", ">>> $", "--", "python3", "-qi").Stdout, ">>> ")
		equal(t, "an answer", answer(b, "6*7", ">>> $"), "42\n>>> ")
		equal(t, "a text that ends its own line", answer(b, "import time\n", ">>> $"), ">>> ")
		equal(t, "no match with what was typed", answer(b, "time.sleep(.3); print('done')", `done`)[:5], "done\n")
		owner.Must("stop")
		owner.Must("job", "list")
		answer(b, "print('asleep'); time.sleep(600)", "asleep")
		holds(t, answer(b, "", "KeyboardInterrupt", "--key", "ctrl-c"), "Traceback")
		answer(b, "len('"+strings.Repeat("é", 5000)+"')", "5000")
		answer(b, "", "5000", "--key", "up", "--key", "enter")
		equal(t, "its status", b.Run("job", "send", "last", "exit(3)", "--until", "never").Status, 3)
		holds(t, b.Run("job", "send", "last", "more").Stderr, "has ended")
	})
}

func TestGDB(t *testing.T) {
	t.Parallel()
	rig.NeedProgram(t, "gdb")
	rig.NeedProgram(t, "gcc")
	b := rig.New(t)
	b.Shell("echo 'int twice(int n) { return 2 * n; } int main() { return twice(21); }' >a.c; gcc -g a.c")
	const prompt = `\(gdb\) $`
	b.Must("run", "--tty", "--until", prompt, "--", "gdb", "-q", "-nx", "-iex", "set debuginfod enabled off", "a.out")
	holds(t, answer(b, "break twice", prompt), "Breakpoint 1 at")
	holds(t, answer(b, "run", prompt), "twice (n=21)")
	holds(t, answer(b, "print n + 1", prompt), "$1 = 22")
	answer(b, "quit", `\(y or n\)`)
	equal(t, "it ends", jobReply(b, "send", "last", "y", "--until", "never").Success, true)
}

func TestGitAddByHunks(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Shell("git init -q; seq 40 >f; git add f; git -c user.name=a -c user.email=a@b commit -qm a; sed -i 's/^2$/two/; s/^39$/late/' f")
	holds(t, b.Must("run", "--tty", "--", "git", "add", "-p"), "-2\n+two\n", "Stage this hunk") // the prompt alone ends the wait
	holds(t, answer(b, "n", "Stage this hunk"), "+late\n")
	equal(t, "it ends", jobReply(b, "send", "last", "y", "--until", "never").Success, true)
	staged := b.Shell("git diff --cached").Stdout
	holds(t, staged, "+late")
	lacks(t, staged, "+two")
}

func TestWhatIsSentIsNotStored(t *testing.T) {
	t.Parallel()
	rig.NeedProgram(t, "python3")
	b := rig.New(t)
	const ask = `read -p 'Name: ' name; python3 -c "import getpass; print(len(getpass.getpass()) + ${#name})" </dev/null >/dev/null 2>&1 || exit; echo $((${#name} * 2))`
	equal(t, "the prompt", b.Must("run", "--tty", "-c", ask), "Name: ")
	answer(b, "marmalade", "Password: ")
	// An agent's shell is wrapped too, so this line gets a record of its own.
	holds(t, b.Must("run", "-c", "spillway job send last opensesame --until never"), "18\n")
	lacks(t, b.Must("history", "--json")+b.Must("export", "--subject", "local"), "marmalade", "opensesame")
	equal(t, "files that hold it", b.Shell("grep -rlD skip -e marmalade -e opensesame ../home ../tmp ../run").Stdout, "")
}

func TestTopsScreen(t *testing.T) {
	t.Parallel()
	rig.NeedProgram(t, "top")
	b := rig.New(t)
	holds(t, b.Run("run", "--tty", "--", "top", "-d", "600", "-p", "1").Stderr, "job screen")
	shows := func(text string) bool { return strings.Contains(b.Must("job", "screen", "last"), text) }
	rig.Eventually(t, "it shows its table", func() bool { return shows("PID USER") })
	answer(b, "h", "Help for", "--no-newline")
	equal(t, "its help replaces the table", [2]bool{shows("Help for Interactive Commands"), shows("PID USER")}, [2]bool{true, false})
	lacks(t, b.Must("job", "screen", "last"), "\x1b")
	b.Must("job", "signal", "last", "sigterm", "--until", "never")
	holds(t, b.Run("job", "screen", "last").Stderr, "has ended")
}

func TestTerminalMasksSecretsAndAnswersQueries(t *testing.T) {
	t.Parallel()
	const secret = "Zq8vN3xLp0TtWm5Kd"
	b := rig.New(t).With("API_TOKEN=" + secret)
	const script = `seq 30000; printf '%115s%s\n' '' $API_TOKEN; stty raw; printf '\033[3;5H\033[6n'; read -rd R at; printf '\033[1;1Hat %s.' "${at#*[}"; sleep 600`
	job := rig.JSON[api.Result](b, "run", "--tty", "--until", `at 3;5\.`, "-c", script)
	screen := rig.JSON[api.JobScreen](b, "job screen", "last")
	holds(t, screen.Text, "at 3;5.", "\n30000\n", "*****\n************\n")
	lacks(t, screen.Text+job.Stdout+b.Read(job.StdoutArtifact), secret[:5], secret[5:])
	equal(t, "the cursor", [2]int{screen.Row, screen.Column}, [2]int{1, 8})
	b.Must("job", "kill", "last")
}

func TestTerminalForACommandThatJustRuns(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	got := b.Run("run", "--tty", "-c", `test -t 0 -a -t 1 -a -t 2 && stty size; printf '\033[31mred\033[0m.'; sleep .6; echo err >&2; exit 3`)
	equal(t, "the reply", got, rig.Output{Stdout: "40 120\nred.err\n", Status: 3})
	equal(t, "piped input", strings.TrimSpace(b.Pipe(strings.NewReader(strings.Repeat("x", 9000)), "run", "--tty", "--wait", "1m", "--", "wc", "-c").Stdout), "9000")
	holds(t, b.Must("run", "--tty", "--no-spill", "--", "tty"), "/dev/pts/")
}

func TestInputWithNoTerminal(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	first := b.Pipe(strings.NewReader("first\n"), "run", "--input", "-c", "test -t 0 || cat; echo closed; trap 'echo interrupted; exit' INT; sleep 600")
	holds(t, first.Stderr, "job send")
	holds(t, first.Stdout+answer(b, "a", "a$", "--no-newline"), "first\na")
	equal(t, "a space as a key", answer(b, "", " ", "--key", " "), " ")
	holds(t, b.Run("job", "send", "last", "--key", "up").Stderr, "--tty")
	holds(t, b.Run("job", "send", "last", "--key", "ctrl-banana").Stderr, `no key "ctrl-banana"`)
	holds(t, b.Run("job", "screen", "last").Stderr, "no terminal")
	holds(t, b.Run("job", "signal", "last", "LOUD").Stderr, `no signal "LOUD"`)
	quiet := b.Pipe(strings.NewReader("b\nc\n"), "job", "send", "last", "-")
	equal(t, "an answer once it is quiet", quiet.Stdout, "b\nc\n")
	equal(t, "the end of its input", answer(b, "", "closed", "--eof"), "closed\n")
	holds(t, b.Run("job", "send", "last", "more").Stderr, "has been closed")
	awaitProcess(b, "sleep 600")
	answer(b, "", "interrupted", "--key", "ctrl-c")

	b.Must("run", "--wait", "0", "--", "sleep", "600")
	holds(t, b.Run("job", "send", "last", "x").Stderr, "takes no input")
	b.Must("job", "kill", "last")
	b.Must("run", "--input", "--wait", "0", "--", "sleep", "600")
	holds(t, b.Pipe(strings.NewReader(strings.Repeat("x", 900_000)), "job", "send", "last", "-").Stderr, "of 900001 bytes were sent")
	b.Must("job", "kill", "last")
}

func TestStdinOverTheSocketAndMCP(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	text := strings.Repeat("line\n", 100_000)
	equal(t, "all of it", rig.Call(b, b.Client(), api.Exec, api.Command{Command: "wc -l", Cwd: b.Work, Stdin: text}).Stdout, "100000\n")
	equal(t, "a command that reads none", rig.Call(b, b.Client(), api.Exec, api.Command{Command: "true", Cwd: b.Work, Stdin: text}).Success, true)
	holds(t, connect(t, b).use("execute_command", fields{"command": "tr a-z A-Z", "stdin": "quiet"}), "QUIET")
}

func TestScreenAnswersWhateverIsDrawn(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	const endless = `for final in b @ I L M P S T X Z; do printf 'a\033[2000000000%s' $final; done; printf '\033[H\033[2J'`
	for _, script := range []string{endless, "yes | head -80000"} {
		b.Must("run", "--tty", "--until", "drawn", "-c", script+"; echo drawn; sleep 600")
		holds(t, b.Must("job", "screen", "last"), "drawn\n")
		b.Must("job", "kill", "last")
	}
}

func TestEscapeSequenceIsNotCutBetweenReplies(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	const script = `printf 'one\033[3'; read -s; printf '1mtwo\033]0;ti'; read -s; printf 'tle\athree'; read -s`
	equal(t, "the replies", b.Must("run", "--tty", "--until", "one", "-c", script)+answer(b, "", "two")+answer(b, "", "three"), "onetwothree")
	b.Must("job", "kill", "last")
}
