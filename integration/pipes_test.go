package integration

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

// checkLines is how many lines ./check prints. Its failure is in the middle, and its status is its argument, or 1.
const checkLines = 2001

func writeCheck(b *rig.Box) {
	script := "#!/bin/sh\nseq -f 'ok   case %g' 1000; echo '" + buriedLine + "' >&2; seq -f 'ok   more %g' 1000\nexit ${1-1}\n"
	rig.Check(b.T, os.WriteFile(b.Path("work", "check"), []byte(script), 0o755))
}

// stageList is the stages in short, with a * for a failure and a + for a log.
func stageList(r api.Result) string {
	var list []string
	for _, stage := range r.Stages {
		text := stage.Command + "=?"
		if stage.ExitCode != nil {
			text = fmt.Sprint(stage.Command, "=", *stage.ExitCode)
		}
		list = append(list, text+map[bool]string{true: "*"}[stage.Failed]+map[bool]string{true: "+"}[stage.Artifact != ""])
	}
	return strings.Join(list, ", ")
}

func logCount(b *rig.Box) int { return len(b.Data.Logs("default").Names()) }

func TestPipeDoesNotHideAFailure(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		writeCheck(b)
		for _, shell := range []string{"bash", "zsh", "dash"} {
			for _, filter := range []string{"tail -20", "grep -A1 'more 5$' | head", "wc -l"} {
				line := "cd . && ./check 2>&1 | " + filter
				r := run(api.Command{Argv: []string{rig.NeedProgram(t, shell), "-c", line}})
				equal(t, line, [3]any{r.Stdout, r.ExitCode, r.Success}, [3]any{b.Shell(line).Stdout, 0, true})
				holds(t, stageList(r), "cd .=0, ./check=1*+, ")
				pointer := r.Stages[1].Artifact
				notice, excerpt, _ := strings.Cut(r.Stderr, "\n")
				equal(t, "the notice", notice, `[spillway: "./check" exited 1, which the pipe hid. All 2,001 lines: `+pointer+"]")
				equal(t, "the log", b.Read(pointer), b.Shell("./check 2>&1").Stdout)
				holds(t, excerpt, buriedLine)
				for shown := range strings.Lines(r.Stdout) {
					lacks(t, "\n"+excerpt, "\n"+shown)
				}
				equal(t, "within 4,000 bytes", len(r.Stderr) <= 4000, true)
			}
		}
		last := history(b, "--failed")[0]
		equal(t, "the history", [3]any{last.Outcome(), len(last.Stages), last.Stages[1].Artifact}, [3]any{"hid exit 1", 3, last.Logs[0].Path})
		holds(t, b.Must("stats"), "failures  9\n")
		holds(t, b.Must("log", "grep", "FAIL", "last"), "1001:"+buriedLine)
		equal(t, "erased", [2]int{erasedLogs(b, "local"), logCount(b)}, [2]int{9, 0})
	})
}

func TestWhatIsAddedToALine(t *testing.T) {
	t.Parallel()
	const hid = `[spillway: "./check" exited 1, which the pipe hid]` + "\n"
	for line, want := range map[string]struct{ stages, stderr string }{
		"seq 9 2>&1 | head -1; ls 2>&1 | tail -1":             {"seq 9=0, head -1=0, ls=0, tail -1=0", ""},
		"yes 2>&1 | head -1":                                  {"yes=141, head -1=0", ""},
		"seq 20000 2>&1 | grep -m1 5":                         {"seq 20000=141, grep -m1 5=0", ""},
		"grep absent check 2>&1 | head; test -e x; :":         {"grep absent check=1, head=0, test -e x=1, :=0", ""},
		"diff check /dev/null 2>&1 | wc -l":                   {"diff check /dev/null=1, wc -l=0", ""},
		"cmp -s check /dev/null || echo differs":              {"cmp -s check /dev/null=1, echo differs=0", ""},
		"ls none 2>/dev/null || timeout 9 grep none check; :": {"ls none=2, timeout 9 grep none check=1, :=0", ""},
		"./check >out 2>&1; echo $?":                          {"./check=1*, echo $?=0", ""},
		"./check >out 2>&1 || exit 1":                         {"./check=1*, exit 1=1*", ""},
		"(test -e check && false) | cat":                      {"(test -e check && false)=1*, cat=0", `[spillway: "(test -e check && false)" exited 1, which the pipe hid]` + "\n"},
		"awk '$_' /dev/null; ./check 2>out | tail -1":         {"awk '$_' /dev/null=0, ./check=1*, tail -1=0", hid},
		`./check 2>&1 | grep $'\x2dv' ok`:                     {`./check=1*, grep $'\x2dv' ok=0`, hid},
		"cd . && true":                                        {"", ""},
		"true; false":                                         {"true=0, false=1*", ""},
		"set -e; false; true":                                 {"set -e=0, false=1*", ""},
		"false && ls | cat":                                   {"false=1*", ""},
		"sh -c 'echo x; exit 2' 2>&1 | tail":                  {"sh -c 'echo x; exit 2'=2*, tail=0", `[spillway: "sh -c 'echo x; exit 2'" exited 2, which the pipe hid]` + "\n"},
		"false || true":                                       {"false=1*, true=0", `[spillway: "false" exited 1, which the line's status hides]` + "\n"},
		"./check 2>/dev/null | tail -1":                       {"./check=1*, tail -1=0", hid},
		"./check 2>&1 | sed -n 1p":                            {"./check=1*, sed -n 1p=0", hid},
		"./check 2>&1 | grep -iv e | tail -1":                 {"./check=1*, grep -iv e=1, tail -1=0", hid},
		"./check 2>&1 | grep --only-m FAIL":                   {"./check=1*, grep --only-m FAIL=0", hid},
		"v=-v; ./check 2>&1 | grep $v ok":                     {"v=-v=0, ./check=1*, grep $v ok=0", hid},
		"./check 2>&1 | tail -1 | cut -c1":                    {"./check=1*, tail -1=0, cut -c1=0", hid},
		"./check 2>&1 | tail -1 >out":                         {"", ""},
		"echo $(./check 2>&1 | tail -1)":                      {"", ""},
		"./check 2>&1 | tail -1 & wait":                       {"", ""},
		"f() { ./check 2>&1 | tail -1; }; f":                  {"f() { ./check 2>&1 | tail -1; }=0, f=0", ""},
		"./check 2>&1 | tail -1; pgrep -f no-suc[h]; :":       {"", ""},
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			b := rig.New(t)
			writeCheck(b)
			r := rig.JSON[api.Result](b, "run", "-c", line)
			equal(t, "the stages", stageList(r), want.stages)
			equal(t, "what is added", r.Stderr, want.stderr)
			equal(t, "logs and processes", [2]int{logCount(b), len(b.Processes())}, [2]int{})
		})
	}
}

func TestAsWritten(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	const line = "ls none 2>&1 | wc -l"
	for _, out := range []rig.Output{
		b.Run("run", "--as-written", "-c", line), b.With("SPILLWAY_AS_WRITTEN=1").Run("run", "-c", line), b.Run("run", "-c", "SPILLWAY_AS_WRITTEN=1 "+line),
	} {
		equal(t, "the output", out, rig.Output{Stdout: "1\n"})
	}
	holds(t, b.With("SPILLWAY_AS_WRITTEN=0").Run("run", "-c", line).Stderr, "exited 2")
	unparsed := "echo a | cat; echo )"
	equal(t, "a syntax error", b.Run("run", "-c", unparsed), b.Finish(&exec.Cmd{Path: rig.NeedProgram(t, "bash"), Args: []string{"bash", "-c", unparsed}}))
}

func TestPipefailStillGetsTheLines(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	writeCheck(b)
	r := rig.JSON[api.Result](b, "run", "-c", "set -eo pipefail; ./check |& tail -1; echo unreached")
	equal(t, "the reply", [3]any{r.ExitCode, r.Stdout, stageList(r)}, [3]any{1, "ok   more 1000\n", "set -eo pipefail=0, ./check=1*+"})
	holds(t, r.Stderr, `[spillway: "./check" exited 1. All 2,001 lines: `, buriedLine)
}

func TestSlowStageKeepsItsLog(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]struct {
		notice string
		lines  int
	}{
		"(sleep 1.1; ./check 0) 2>&1 | tail -1":      {"printed more than its filter showed. All 2,001 lines: ", checkLines},
		"(sleep 1.1; seq 300000) 2>&1 | tail -1":     {"All 300,000 lines: ", 300_000},
		"(seq 5; sleep 1.1; seq 5) 2>&1 | head -1":   {"was cut short when its filter stopped reading. All 5 lines until then: ", 5},
		"(sleep 1.1; echo a; echo b) 2>&1 | tail -5": {},
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			b := rig.New(t)
			writeCheck(b)
			r := rig.JSON[api.Result](b, "run", "-c", line)
			if want.notice == "" {
				equal(t, "what is added", [2]any{r.Stderr, logCount(b)}, [2]any{"", 0})
				return
			}
			holds(t, r.Stderr, want.notice+r.Stages[0].Artifact+"]\n")
			equal(t, "one short line", [2]any{strings.Count(r.Stderr, "\n"), len(r.Stderr) <= 200}, [2]any{1, true})
			equal(t, "the log's lines", strings.Count(b.Read(r.Stages[0].Artifact), "\n"), want.lines)
			equal(t, "failures", len(history(b, "--failed")), 0)
		})
	}
}

// Past a size, a tap's output goes to disk before anyone knows whether it is wanted.
func TestUnwantedBulkOutputLeavesNoLog(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	r := rig.JSON[api.Result](b, "run", "-c", "head -c 1200000 /dev/zero 2>&1 | wc -c; until [ -n \"$(ls "+string(b.Data.Logs("default"))+")\" ]; do sleep .02; done; spillway log list")
	if r.Stderr == "" { // on a machine so slow that it took a second, the log is rightly kept
		equal(t, "logs", [2]int{logCount(b), len(rig.JSON[api.LogList](b, "log list").Logs)}, [2]int{})
	}
	lacks(t, r.Stdout, "stage1")
}

func TestProgramThatIgnoresSIGPIPEHasNotFailed(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	rig.Check(t, os.WriteFile(b.Path("work", "deaf"), []byte("#!/bin/sh\ntrap '' PIPE\nprintf '50000\\nx'; seq -s x 900000\n"), 0o755))
	for _, line := range []string{"./deaf | head -1", "echo 90000 | xargs seq 2>/dev/null | head -1"} {
		lacks(t, b.Run("run", "-c", line).Stderr, "spillway")
	}
	r := rig.JSON[api.Result](b, "run", "-c", "./deaf 2>&1 | grep -m1 '^50000$'")
	equal(t, "behind a tap", [2]string{stageList(r), r.Stderr}, [2]string{"./deaf=1, grep -m1 '^50000$'=0", ""})
}

func TestTimeoutBehindTailShowsWhatWasPrinted(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		r := run(api.Command{Command: "(seq 5000; sleep 600) 2>&1 | tail -3", Timeout: 2})
		equal(t, "the reply", [3]any{r.Stdout, r.TimedOut, stageList(r)}, [3]any{"", true, "(seq 5000; sleep 600)=?+"})
		holds(t, r.Stderr, "timed out", "was stopped behind its filter. All 5,000 lines: ", "\n1\n2\n", "\n5000\n")
		equal(t, "the log", b.Read(r.Stages[0].Artifact), sequence(5000))
	})
}

func TestSignalToEveryProcessStillShowsWhatWasPrinted(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	for range 8 {
		var reply strings.Builder
		cmd := b.Command("run", "--no-spill", "-c", "sh -c 'seq 3; exec sleep 600' 2>&1 | tail -2")
		cmd.Stderr = &reply
		rig.Check(t, cmd.Start())
		rig.Eventually(t, "it has printed", func() bool { return b.Find("sleep 600") != 0 })
		for pid, line := range b.Processes() {
			if strings.HasPrefix(line, "bash") || line == "tail -2" || pid == cmd.Process.Pid {
				_ = syscall.Kill(pid, syscall.SIGTERM)
			}
		}
		_ = cmd.Wait()
		holds(t, reply.String(), "1\n2\n3\n")
		if pid := b.Find("sleep 600"); pid != 0 {
			_ = syscall.Kill(pid, syscall.SIGKILL)
			rig.Eventually(t, "it has gone", func() bool { return !rig.Alive(pid) })
		}
	}
}

func TestHiddenFailureOverBudgetGetsTheFailuresLayout(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	writeCheck(b)
	for _, line := range []string{"./check 2>&1; echo done", "./check 2>&1 || true", "./check 2>&1 | tee log"} {
		out := b.Run("run", "-c", line)
		equal(t, "the status", out.Status, 0)
		holds(t, out.Stdout, buriedLine)
		lacks(t, b.Run("run", "--as-written", "-c", line).Stdout, buriedLine)
	}
}

func TestFindingsAreMaskedAndKeepToTheBudget(t *testing.T) {
	t.Parallel()
	const secret = "s3cr3t-0123456789"
	b := rig.New(t).With("PAY_API_TOKEN=" + secret)
	line := strings.Repeat("sh -c 'echo error: bad "+secret+"; seq 3000 >&2; exit 3' 2>&1 | tail -1; ", 30) + "seq 200 >&2"
	for _, budget := range []int{2500, 10_000} {
		r := rig.JSON[api.Result](b, "run", "--max-output-size", fmt.Sprint(budget), "-c", line)
		holds(t, r.Stderr, sequence(200)+"[spillway: ", "more stages")
		lacks(t, fmt.Sprint(r, history(b)), secret)
		equal(t, "within the budget", len(r.Stderr) <= min(budget, len(sequence(200))+4000), true)
	}
	equal(t, "on the disk", b.Shell("grep -rl "+secret+" "+string(b.Data)).Stdout, "")
}

func TestJobBehindAFilter(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	writeCheck(b)
	a := connect(t, b)
	started := a.use("execute_command", fields{"command": "(./check; touch printed; " + untilReleased + "; exit 2) 2>&1 | tail -1", "wait": 2})
	holds(t, started, "running: true", "is still running behind its filter. Live log: ")
	run := history(b)[0]
	b.Shell("touch release")
	ended := a.use("wait_job", fields{"job_id": run.ID})
	holds(t, ended, "exit_code: 0\n", "ok   more 1000\n--- stderr ---\n[spillway: ", "exited 2, which the pipe hid. All 2,001 lines: ", buriedLine)
	holds(t, a.use("read_log", fields{"log": "last", "lines": "1001"}), buriedLine)
}

func TestWrapperSeesThroughPipes(t *testing.T) {
	b := wrappedBox(t, "claude")
	writeCheck(b)
	out := claudeTool(b, "mkdir -p sub && cd sub && ../check 2>&1 | tail -1")
	holds(t, out.Stdout, "ok   more 1000\n"+`[spillway: "../check" exited 1, which the pipe hid.`, buriedLine)
	equal(t, "the directory that it leaves", b.Read(b.Path("tmp", "claude-1-cwd")), b.Work+"/sub\n")

	full := claudeTool(b, "./check; ./check 2>&1 | tail -1; false")
	equal(t, "a failure's reply is within Claude Code's limit", len(full.Stdout) <= 10_000, true)
	holds(t, full.Stdout, "which the pipe hid")
	holds(t, claudeTool(b, "seq 9000; ./check 2>&1 | tail -1; exit 3").Stdout, buriedLine)
	equal(t, "a success's reply is within its limit", len(claudeTool(b, "seq 6215; ./check 2>&1 | tail -1").Stdout) <= 30_000, true)

	// This alias makes the line `echo first; ./check 2>&1 | tail -1`.
	putSettings(b, b.Path("snapshot"), "shopt -s expand_aliases\nalias -- both='echo first; ./check'\nalias -- plain='./check 3'\n")
	for command, want := range map[string]string{"both": "first\nok   more 1000\n", "plain": "exited 3"} {
		line := strings.Replace(claudeLine(b, command+" 2>&1 | tail -1"), "true", "source "+b.Path("snapshot"), 1)
		holds(t, b.Shell(fmt.Sprintf("%s %q >output; cat output", claudePrefix(b), line)).Stdout, want)
	}
}
