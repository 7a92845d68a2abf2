package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

func history(b *rig.Box, flags ...string) []api.RunRecord {
	b.T.Helper()
	return rig.JSON[api.RunList](b, "history", flags...).Runs
}

func commands(runs []api.RunRecord) (lines []string) {
	for _, run := range runs {
		lines = append(lines, run.Command)
	}
	return lines
}

func TestEveryCommandIsRecordedWithoutADaemon(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.With("PAY_TOKEN=abcdefgh12345678").Run("run", "--session", "A", "-c", "echo small-$((1+1)) >&2; : abcdefgh12345678; exit 3")
	b.Must("run", "--no-spill", "--", "true")
	b.Run("run", "--", "no-such-program")
	equal(t, "processes", len(b.Processes()), 0)
	equal(t, "what the disk has of the output and the secret", b.Shell("grep -rl -e small-2 -e abcdefgh12345678 "+b.Dir).Stdout, "")

	runs := history(b)
	equal(t, "outcomes", []string{runs[0].Outcome(), runs[1].Outcome()}, []string{"exit 127", "exit 3"})
	run := runs[1]
	equal(t, "the record", fmt.Sprint(len(runs), run.Session, run.Cwd, run.Failed, run.BytesPrinted, run.BytesShown, run.Logs), fmt.Sprint(2, "A", b.Work, true, 8, 8, []api.RunLog{}))
	holds(t, run.Command, "echo small-", ": ****************; exit 3")
}

func TestRunHasAllItsLogs(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	const line = "seq 9000; seq 8000 >&2; (until [ -e go ]; do sleep .02; done; echo late) &"
	r := rig.JSON[api.Result](b.With("PRAISONAI_TOOL_OUTPUT_DIR=chosen"), "run", "-c", line)
	equal(t, "the later log's folder", filepath.Dir(r.BackgroundArtifact), b.Path("work", "chosen"))
	run := history(b)[0]
	equal(t, "the run", [4]any{run.Outcome(), len(run.Logs), run.BytesPrinted, run.BytesShown},
		[4]any{"exit 0", 3, int64(len(sequence(9000) + sequence(8000))), int64(len(r.Stdout + r.Stderr))})
	b.Shell("touch go")
	rig.Eventually(t, "the later log has ended", func() bool { return len(b.Processes()) == 1 })
	equal(t, "rows", len(history(b)), 1)
	equal(t, "the later log", b.Must("log", "read", "later_"+run.ID), "late\n")
}

func TestHistoryFilters(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Shell(`mkdir sub; spillway run --session A -- false; cd sub; SPILLWAY_SESSION=B spillway run -- true; seq 9000 | spillway spill`)
	job := rig.JSON[api.Result](b, "run", "--wait", "0", "--", "sleep", "600").JobID
	b.Must("job", "kill", job)
	b.Run("run", "--timeout", "0.05", "--", "sleep", "601")
	equal(t, "all", commands(history(b.With("SPILLWAY_SESSION=A"))), []string{"sleep 601", "sleep 600", "true", "false"})
	equal(t, "--failed", commands(history(b, "--failed")), []string{"sleep 601", "false"})
	equal(t, "--session", commands(history(b, "--session", "B")), []string{"true"})
	equal(t, "--since", len(history(b, "--since", "1ns")), 0)
	holds(t, b.Shell("cd sub; spillway history --here | wc -l").Stdout, "2\n")
	holds(t, b.Must("history"), job+"  killed ")

	var paged []string
	for run, err := range b.Client().Runs(t.Context(), api.RunQuery{Limit: 1}) {
		rig.Check(t, err)
		paged = append(paged, run.Command)
	}
	equal(t, "by pages", paged, commands(history(b)))
}

func TestStatsSurviveARestart(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Run("run", "--", "false")
	b.Run("run", "--", "false")
	shown := len(b.Must("run", "--", "seq", "9000"))
	b.Must("stats")
	b.Crash()
	counts := fmt.Sprintf(`"commands":3,"failures":2,"bytes_printed":43893,"bytes_shown":%d`, shown)
	holds(t, b.Must("stats", "--json"), "{"+counts, `"printed_most":[{"command":"seq 9000","commands":1,`, `"failed_most":[{"command":"false","commands":2,"failures":2,`)
	holds(t, b.Must("stats"), "failures  2\n", history(b)[0].StartedAt.Local().Format(time.DateOnly), "█", "▒")
	holds(t, b.Must("stats", "--since", "1ns", "--json"), `{"commands":0,`)
}

func TestEachMCPServerHasItsOwnLast(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	first, second := connect(t, b), connect(t, b)
	first.use("execute_command", fields{"command": "yes first | head -9000"})
	holds(t, second.use("read_log", fields{"log": "last"}), "ERROR", "has none")
	second.use("execute_command", fields{"command": "yes second | head -9000"})
	equal(t, "the first's", first.use("read_log", fields{"log": "last", "lines": "1"}), "first\n")
	holds(t, first.use("execute_command", fields{"command": "spillway log read last --lines 1"}), "first\n")
	equal(t, "after a small command", first.use("grep_log", fields{"log": "last", "pattern": "absent"}),
		`[spillway: a later command has no log; this one is from "yes first | head -9000"]`+"\nno matches")
	holds(t, first.use("execute_command", fields{"command": "true", "session": "other"}), "ERROR")
}

func TestRunsAreExportedBackedUpAndErased(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Must("run", "--subject", "ann", "--", "echo", "anns-command")
	b.Must("run", "--subject", "bob", "--", "echo", "bobs-command")
	export := b.Must("export", "--subject", "ann")
	holds(t, export, `"agent_run":1`, `"command":"echo anns-command"`)
	lacks(t, export, "bobs-command")

	for flag, want := range map[string][]string{"--logs": commands(history(b)), "--logs=false": nil} {
		b.Must("backup", flag, b.Path("backup"+flag))
		restored := b.With("SPILLWAY_DATA_DIR=" + b.Path("restored"+flag))
		// The wrapper's own record must not make the directory count as in use.
		restored.Must("run", "--", "spillway", "restore", b.Path("backup"+flag))
		equal(t, "restored with "+flag, append([]string(nil), commands(history(restored))[1:]...), want)
		restored.Must("stop")
		rig.Check(t, os.Remove(b.Path("backup"+flag)))
	}

	b.Must("stop")
	b.Must("run", "--subject", "ann", "--", "echo", "anns-command", "unadopted")
	equal(t, "erased", rig.JSON[api.ErasureReply](b, "erase", "--subject", "ann").Deleted[api.RunSection], 2)
	equal(t, "the history", commands(history(b)), []string{"echo bobs-command"})
	equal(t, "on the disk", b.Shell("grep -rl anns-command "+string(b.Data)).Stdout, "")
}

func TestSideRecordsDoNotPileUpWithASpillDirAndNoDaemon(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	pending := b.Data.Logs("default").Path(".pending")
	kept := spillSequence(t, b, "--spill-dir", "kept")
	for range 3 {
		spillSequence(t, b, "--spill-dir", "scratch")
	}
	b.Shell("rm -r scratch; touch -d '8 days ago' " + pending + "/*")
	spillSequence(t, b, "--spill-dir", "scratch")
	equal(t, "side records", len(b.Data.Logs("default").Pending()), 2)
	equal(t, "erased", erasedLogs(b, "local"), 2)
	equal(t, "the old log that was still there", b.Shell("test -e "+kept).Status, 1)
}

func TestManySpillDirLogsStartADaemonThatAdoptsThem(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	for _, spills := range []int{99, 1} {
		equal(t, "a daemon runs", b.Run("status").Status == 0, false)
		b.Shell(fmt.Sprintf("for i in $(seq %d); do seq 9 | spillway spill --spill-dir kept --max-output-size 1; done", spills))
	}
	rig.Eventually(t, "the side records are gone", func() bool { return len(b.Data.Logs("default").Pending()) == 0 })
	equal(t, "erased", erasedLogs(b, "local"), 100)
}

func TestNestedAgentIsASessionOfItsOwn(t *testing.T) {
	b := wrappedBox(t, "claude")
	inner := fmt.Sprintf("CLAUDE_CODE_SESSION_ID=child %s %s >output", claudePrefix(b), "\"true && eval 'echo inner' && pwd -P >| cwd\"")
	for chosen, want := range map[string][2]string{"": {"claude-child", "claude-parent"}, "mine": {"mine", "mine"}} {
		claudeTool(b.With("CLAUDE_CODE_SESSION_ID=parent", "SPILLWAY_SESSION="+chosen), inner)
		runs := history(b)
		equal(t, "the sessions", [2]string{runs[0].Session, runs[1].Session}, want)
	}
}

func TestRootLeavesAUsersDataDirectoryAlone(t *testing.T) {
	t.Parallel()
	b := rig.NewAs(t, syscall.Credential{Uid: rig.Nobody, Gid: rig.Nobody})
	root := *b
	root.User = nil
	root.Must("run", "--", "true")
	equal(t, "root's files", root.Shell("find ../home -user root").Stdout, "")
	b.Must("run", "--", "true")
	equal(t, "the history", strings.Join(commands(history(b)), ","), "true")
}
