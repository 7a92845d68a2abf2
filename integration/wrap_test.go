package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

const (
	buriedLine    = "--- FAIL: TestCheckout (0.02s)"
	buryingScript = "seq -f 'ok   case %g' 5000; echo '" + buriedLine + "' >&2; seq -f 'ok   more %g' 5000"
	untilReleased = "until [ -e release ]; do sleep 0.05; done"
)

func wrappedBox(t *testing.T, harness string, flags ...string) *rig.Box {
	t.Helper()
	t.Parallel()
	b := rig.New(t).With("SHELL=/bin/bash")
	b.Must(append([]string{"setup", harness}, flags...)...)
	return b
}

func claudePrefix(b *rig.Box) string {
	return installedIn(b, userSettings(b, "claude")).Env.CLAUDE_CODE_SHELL_PREFIX
}

func claudeLine(b *rig.Box, command string) string {
	return "true && eval '" + strings.ReplaceAll(command, "'", `'"'"'`) + "' < /dev/null && pwd -P >| " + b.Path("tmp", "claude-1-cwd")
}

// toolCall is a call as Claude Code makes it, with both streams in one file.
type toolCall struct {
	b      *rig.Box
	cmd    *exec.Cmd
	output string
}

func startToolCall(b *rig.Box, prefix, command string) toolCall {
	b.T.Helper()
	output, err := os.CreateTemp(b.Path("tmp"), "output")
	rig.Check(b.T, err)
	defer output.Close()
	cmd := b.Program(prefix, claudeLine(b, command))
	cmd.Stdout, cmd.Stderr = output, output
	rig.Check(b.T, cmd.Start())
	return toolCall{b, cmd, output.Name()}
}

func (c toolCall) await(part string) string {
	rig.Eventually(c.b.T, "the output has "+part, func() bool { return strings.Contains(c.b.Read(c.output), part) })
	return c.b.Read(c.output)
}

func (c toolCall) end() rig.Output {
	_ = c.cmd.Wait() // the status tells
	status := c.cmd.ProcessState.ExitCode()
	if ended := c.cmd.ProcessState.Sys().(syscall.WaitStatus); ended.Signaled() {
		status = -int(ended.Signal())
	}
	return rig.Output{Stdout: c.b.Read(c.output), Status: status}
}

func (c toolCall) release() rig.Output {
	putSettings(c.b, filepath.Join(c.b.Work, "release"), "")
	return c.end()
}

func claudeTool(b *rig.Box, command string) rig.Output {
	b.T.Helper()
	return startToolCall(b, claudePrefix(b), command).end()
}

// accountsFor checks that a reply is a log's lines in order, each shown once or marked as omitted.
func accountsFor(t *testing.T, reply, log string) {
	t.Helper()
	lines, next := strings.Split(log, "\n"), 1
	ours := regexp.MustCompile(`^(\[spillway: |\.\.\.\[|Full output saved|Use read_file|\[\d+ secret)`)
	for line := range strings.Lines(reply) {
		var first, last int
		if n, _ := fmt.Sscanf(line, "[lines %d-%d omitted]", &first, &last); n == 2 && first == next {
			next = last + 1
		} else if line == lines[next-1]+"\n" {
			next++
		} else if !ours.MatchString(line) {
			t.Fatalf("line %d should be next, not %q, in:\n%s", next, line, reply)
		}
	}
	equal(t, "lines accounted for", next, len(lines))
}

func TestWrappedToolCall(t *testing.T) {
	b := wrappedBox(t, "claude")
	failed := claudeTool(b, buryingScript+"; exit 3")
	equal(t, "status", failed.Status, 3)
	holds(t, failed.Stdout, buriedLine)
	accountsFor(t, failed.Stdout, b.Read(pointerIn(t, failed.Stdout)))
	if len("Exit code 3\n"+failed.Stdout) > 10_000 {
		t.Errorf("Claude Code would cut %d bytes", len(failed.Stdout))
	}
	equal(t, "the command in the list", rig.JSON[struct{ Logs []api.Log }](b, "log list").Logs[0].Command, buryingScript+"; exit 3")

	equal(t, "a success that fits", claudeTool(b, "seq 9999 | head -c 30000").Stdout, sequence(9999)[:30_000])
	holds(t, claudeTool(b, "seq 9999 | head -c 30001").Stdout, "Full output saved to: ")
	putSettings(b, filepath.Join(b.Work, ".claude/settings.json"), `{"bashOutputMaxChars": 60000}`)
	equal(t, "a success under the user's own limit", claudeTool(b, "seq 9999").Stdout, sequence(9999))

	equal(t, "bytes and order", claudeTool(b, `printf 'a\377'; echo b >&2; printf c; cd ../tmp`), rig.Output{Stdout: "a\377b\nc"})
	equal(t, "the directory left for the next call", b.Read(b.Path("tmp", "claude-1-cwd")), b.Path("tmp")+"\n")
	equal(t, "exported oddities", claudeTool(b.With("odd-name=kept", "BASH_FUNC_greet%%=() { echo hi; }"), "printenv odd-name; greet").Stdout, "kept\nhi\n")
	equal(t, "a nested run", strings.Count(claudeTool(b, "spillway run seq 99999").Stdout, "Full output saved to: "), 1)
}

func TestWrapperPassesOtherCallsOn(t *testing.T) {
	b := wrappedBox(t, "claude")
	hook := b.With("CLAUDE_PROJECT_DIR="+b.Work).Program(claudePrefix(b), `cat; echo "$0 $PPID" >&2; exit 2`)
	hook.Stdin = strings.NewReader(sequence(99_999))
	equal(t, "a hook", b.Finish(hook), rig.Output{Stdout: sequence(99_999), Stderr: fmt.Sprintf("/bin/sh %d\n", os.Getpid()), Status: 2})
	equal(t, "a probe, which writes to a pipe", b.Finish(b.Program(claudePrefix(b), claudeLine(b, "seq 99999"))).Stdout, sequence(99_999))
	equal(t, "a line of another form", b.Shell(claudePrefix(b)+" '[[ a ]] && seq 99999' > file; cat file").Stdout, sequence(99_999))
}

func TestWrappedLongCommand(t *testing.T) {
	b := wrappedBox(t, "claude")
	token := "ghp_" + strings.Repeat("aB3dE6", 6)
	quiet := startToolCall(b, claudePrefix(b), "printf ready; "+untilReleased+"; seq 5000")
	loud := startToolCall(b, claudePrefix(b), "echo "+token+"; "+buryingScript+"; "+untilReleased+"; exit 1")
	stopped := startToolCall(b, claudePrefix(b), buryingScript+"; sleep 100")

	live := regexp.MustCompile(`Live log: (.+)\]\n`)
	soFar := loud.await("Live log")
	holds(t, soFar, "ok   case 1\n")
	holds(t, b.Read(live.FindStringSubmatch(soFar)[1]), buriedLine)

	stopped.await("Live log")
	rig.Check(t, stopped.cmd.Process.Signal(syscall.SIGTERM))
	out := stopped.end()
	equal(t, "status after TERM", out.Status, -15)
	holds(t, out.Stdout, buriedLine)
	accountsFor(t, out.Stdout, b.Read(pointerIn(t, out.Stdout)))

	quiet.await("Live log")
	equal(t, "a slow success", regexp.MustCompile(`\[spillway: .*\]\n`).ReplaceAllString(quiet.release().Stdout, ""), "ready\n"+sequence(5000))

	out = loud.end()
	log := b.Read(pointerIn(t, out.Stdout))
	lacks(t, soFar+out.Stdout+log, token)
	accountsFor(t, out.Stdout, log)
	if holds(t, out.Stdout, buriedLine); len(out.Stdout) > 9980 {
		t.Errorf("the echo and the preview come to %d bytes", len(out.Stdout))
	}
}

// Claude Code sends no signal at its timeout, and shows the end of what the file holds by then.
func TestWrappedOutputEndsWhereTheCommandHangs(t *testing.T) {
	b := wrappedBox(t, "claude")
	const hang = "; printf HANGS; " + untilReleased + "; echo ' no more'"
	small := startToolCall(b, claudePrefix(b), "seq 2000; sleep .4; seq 2001 3000"+hang)
	big := startToolCall(b, claudePrefix(b), "seq 20000; sleep .4; seq 20001 30000"+hang)
	holds(t, small.await("HANGS"), sequence(3000)+"HANGS")
	soFar := big.await("\n30000\nHANGS\n[spillway: still running. Live log: ")
	equal(t, "the pointer", b.Read(pointerIn(t, soFar)), sequence(30000)+"HANGS")
	equal(t, "within the budget", len(soFar) < 10_000, true)

	equal(t, "a small reply", small.release().Stdout, sequence(3000)+"HANGS no more\n")
	accountsFor(t, big.end().Stdout, sequence(30000)+"HANGS no more\n")
}

func TestWrappedOutputOnlyGrowsWhileItFits(t *testing.T) {
	b := wrappedBox(t, "claude")
	call := startToolCall(b, claudePrefix(b), "seq 1000; for i in $(seq 1001 1020); do echo $i; sleep .2; done; "+untilReleased)
	file, err := os.Open(call.output)
	rig.Check(t, err)
	defer file.Close()
	var followed strings.Builder
	rig.Eventually(t, "a follower has it all", func() bool {
		_, _ = io.Copy(&followed, file)
		return strings.HasSuffix(followed.String(), "\n1020\n")
	})
	equal(t, "what it read, and the reply", [2]string{followed.String(), call.release().Stdout}, [2]string{sequence(1020), sequence(1020)})
}

func TestWrappedBackgroundChild(t *testing.T) {
	b := wrappedBox(t, "claude")
	out := claudeTool(b, "("+untilReleased+"; echo later) & printf done")
	match := regexp.MustCompile(`^done\n\[spillway: .* goes to (.+)\]\n$`).FindStringSubmatch(out.Stdout)
	putSettings(b, filepath.Join(b.Work, "release"), "")
	if match == nil {
		t.Fatalf("got %q", out.Stdout)
	}
	rig.Eventually(t, "the child's output is saved", func() bool { return b.Read(match[1]) == "later\n" })
}

func TestWrappedWithNowhereToSave(t *testing.T) {
	b := wrappedBox(t, "claude", "--min-free", "1000TB")
	holds(t, claudeTool(b, buryingScript+"; exit 1").Stdout, buriedLine, "was not saved")
	call := startToolCall(b, claudePrefix(b), "seq 2000; sleep 4; echo 2001; "+untilReleased+"; seq 2002 99999")
	call.await("\n2001\n")
	equal(t, "a long command, which has no live log", call.release().Stdout, sequence(99_999))
}

func TestWrappedCommandRunsOnceWhateverIsBroken(t *testing.T) {
	t.Parallel()
	b := rig.New(t).With("SHELL=/bin/bash", "PATH=/usr/bin:/bin")
	binary := b.Path("it's here", "spillway")
	putSettings(b, binary, b.Read(rig.Binary()))
	equal(t, "setup", b.Finish(b.Program(binary, "setup", "claude")).Status, 0)
	prefix, runs := claudePrefix(b), 0
	once := func(b *rig.Box, says string) {
		t.Helper()
		runs++
		out := startToolCall(b, prefix, "echo >> runs; echo ran; exit 7").end()
		holds(t, out.Stdout, "ran\n", says)
		equal(t, "status and runs", []int{out.Status, len(b.Read(filepath.Join(b.Work, "runs")))}, []int{7, runs})
	}
	once(b, "")
	for variable, cause := range map[string]string{
		"NO_MOUNT=maybe": "maybe", "MIN_FREE=lots": "lots", "PROJECT=unknown": "unknown", "TOKEN_FILE=missing": "token", "DATA_DIR=/dev/null/x": "",
	} {
		once(b.With("SPILLWAY_"+variable), cause)
	}
	for _, damaged := range []string{"", "\x7fELF\x00cut short"} {
		putSettings(b, binary, damaged)
		once(b, "")
	}
	rig.Check(t, os.Remove(binary))
	once(b, "")
	b.Must("setup", "claude", "--remove")
	b.Must("setup", "claude", "--remove")
	once(b, "") // from a session that was running meanwhile
}

func TestWrapperChainsTheUsersPrefix(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	own := b.Path("my prefix")
	putSettings(b, own, "#!/bin/sh\necho \"audited $1\"\nexec bash -c \"$2\"\n")
	before := `{"env": {"CLAUDE_CODE_SHELL_PREFIX": "` + own + ` --strict"}}`
	putSettings(b, userSettings(b, "claude"), before)
	holds(t, b.Must("setup", "claude"), "your own prefix")
	b.Must("setup", "claude", "--here")
	equal(t, "a call", claudeTool(b, "echo hi").Stdout, "audited --strict\nhi\n")
	b.Must("setup", "claude", "--remove")
	equal(t, "the settings", b.Read(userSettings(b, "claude")), before)

	here := installedIn(b, filepath.Join(b.Work, ".claude/settings.local.json")).Env.CLAUDE_CODE_SHELL_PREFIX
	out := startToolCall(b, here, buryingScript+"; exit 1").end().Stdout
	holds(t, out, buriedLine)
	equal(t, "audits", strings.Count(out, "audited"), 1)
}

func TestWrappedOpenCodeShell(t *testing.T) {
	t.Parallel()
	b := rig.New(t).With("SHELL=/bin/sh")
	b.Must("setup", "opencode", "--subject", "ada", "--no-mount")
	shell := installedIn(b, userSettings(b, "opencode")).Shell
	equal(t, "the name that the model is told", filepath.Base(shell), "sh")
	run := func(args ...string) rig.Output { return b.Finish(b.Program(shell, args...)) }

	equal(t, "a failure", run("-c", "printf $0 >&2; exit 3"), rig.Output{Stdout: "/bin/sh\n[exit status 3]\n", Status: 3})
	equal(t, "the most lines that fit", run("-c", "seq 1999").Stdout, sequence(1999))
	equal(t, "the most bytes that fit", len(run("-c", "printf %51200s x").Stdout), 51_200)
	equal(t, "a user's own line", run("-e", "-c", "seq 99999").Stdout, sequence(99_999))
	short := run("-c", "seq 50000 | rev | cut -c1; exit 1").Stdout
	if holds(t, short, b.Data.LogRoot()); strings.Count(short, "\n") >= 2000 {
		t.Errorf("opencode would cut %d lines", strings.Count(short, "\n"))
	}
	equal(t, "the subject's logs", len(rig.JSON[struct{ Logs []api.Log }](b, "log list", "--subject", "ada").Logs), 1)
}

// geminiHook gives the hook an event, and returns the file that it asks Gemini CLI to read, if any.
func geminiHook(b *rig.Box, tool string, input map[string]string, content string) (preview string) {
	b.T.Helper()
	transcript := b.Path("home/.gemini/tmp/work/chats/session.jsonl")
	putSettings(b, transcript, "")
	event, err := json.Marshal(map[string]any{
		"session_id": "../one", "transcript_path": transcript, "cwd": b.Work,
		"tool_name": tool, "tool_input": input, "tool_response": map[string]string{"llmContent": content},
	})
	rig.Check(b.T, err)
	cmd := b.Program("bash", "-c", installedIn(b, userSettings(b, "gemini")).Hooks.AfterTool[0].Hooks[0].Command)
	cmd.Stdin = strings.NewReader(string(event))
	out := b.Finish(cmd)
	if out.Status != 0 {
		b.T.Fatalf("Gemini CLI would withhold the result: %+v", out)
	}
	var answer struct {
		HookSpecificOutput struct {
			TailToolCallRequest struct{ Args map[string]string }
		}
	}
	if out.Stdout != "" {
		rig.Check(b.T, json.Unmarshal([]byte(out.Stdout), &answer))
	}
	return answer.HookSpecificOutput.TailToolCallRequest.Args["file_path"]
}

func TestWrappedGeminiHook(t *testing.T) {
	b := wrappedBox(t, "gemini")
	shell := func(b *rig.Box, output string, exitCode int) string {
		if exitCode != 0 {
			output += "\nExit Code: " + strconv.Itoa(exitCode)
		}
		return geminiHook(b, "run_shell_command", map[string]string{"command": "make test"},
			"<untrusted_context>\nOutput: "+output+"\nProcess Group PGID: 7\n</untrusted_context>")
	}
	output := b.Shell("{ " + buryingScript + "; } 2>&1").Stdout
	path := shell(b, strings.TrimSpace(output), 2)
	preview := b.Read(path)
	holds(t, preview, "<untrusted_context>\nOutput: ok   case 1\n", buriedLine, "5000\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>")
	equal(t, "a second hook for the same event", shell(b, strings.TrimSpace(output), 2), "")
	log := pointerIn(t, preview)
	equal(t, "the log's folder", filepath.Dir(log), b.Path("home/.gemini/tmp/work/tool-outputs/session-___one"))
	equal(t, "the log", b.Read(log), output)
	holds(t, b.Must("log", "list", "--failed", "--here"), "make test")

	geminiHook(b, "read_file", map[string]string{"file_path": path}, preview)
	b.Must("erase", "--subject", "local")
	equal(t, "files with the output, once it is erased", b.Shell("grep -rl TestCheckout ~").Stdout, "")

	for line := range strings.Lines(b.Read(shell(b, strings.Repeat("wide ", 20_000), 0))) {
		if len(line) > 2001 {
			t.Errorf("read_file would cut a line of %d bytes", len(line))
		}
	}
	equal(t, "a success that fits", shell(b, strings.Repeat("語", 39_000), 0), "")
	equal(t, "a small failure", shell(b, "no", 1), "")
	equal(t, "a result of another form", geminiHook(b, "run_shell_command", nil, output), "")
	equal(t, "a bad setting", shell(b.With("SPILLWAY_NO_MOUNT=maybe"), output, 1), "")
	equal(t, "no room", shell(b.With("SPILLWAY_MIN_FREE=1000TB"), output, 1), "")
	putSettings(b, filepath.Join(b.Work, ".gemini/settings.json"), `{"tools": {"exclude": ["read_file"]}}`)
	equal(t, "no tool to read a preview with", shell(b, output, 1), "")
	rig.Check(t, os.RemoveAll(b.Path("home/.local/share")))
	equal(t, "no launcher", shell(b, output, 1), "")
}

// BenchmarkWrappedCall sets a tool call through the launcher beside the same line in bash.
func BenchmarkWrappedCall(bench *testing.B) {
	b := rig.New(bench).With("SHELL=/bin/bash")
	b.Must("setup", "claude")
	prefix, line := claudePrefix(b), claudeLine(b, "true")
	var wrapped, bare time.Duration
	for bench.Loop() {
		started := time.Now()
		startToolCall(b, prefix, "true").end()
		between := time.Now()
		b.Shell(line)
		wrapped, bare = wrapped+between.Sub(started), bare+time.Since(between)
	}
	bench.ReportMetric(float64(wrapped)/float64(bare), "x-bash")
	bench.ReportMetric((wrapped-bare).Seconds()*1000/float64(bench.N), "ms-added")
}
