package integration

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

func TestLogListFilters(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Shell(`mkdir -p a/deep ab; (cd a/deep; spillway run -c 'seq 9000; exit 2'); (cd ab; spillway run --subject bob -- seq 9001)`)
	job := rig.JSON[api.Result](b, "run", "--merge", "--wait", "0", "--", "sleep", "600")
	defer b.Must("job", "kill", job.JobID)
	commands := func(line string) (found []string) {
		for _, row := range strings.Split(strings.TrimSpace(b.Shell(line).Stdout), "\n")[1:] {
			cells := regexp.MustCompile(`  +`).Split(row, -1)
			found = append(found, cells[1]+": "+cells[5])
		}
		return found
	}
	equal(t, "all", commands("spillway log list --since 1h"), []string{"running: sleep 600", "exit 0: seq 9001", "exit 2: seq 9000; exit 2"})
	equal(t, "failed", commands("spillway log list --failed"), []string{"exit 2: seq 9000; exit 2"})
	equal(t, "here", commands("ln -s a link; cd link; spillway log list --here"), []string{"exit 2: seq 9000; exit 2"})
	equal(t, "subject", commands("spillway log list --subject bob"), []string{"exit 0: seq 9001"})
	equal(t, "since", commands("spillway log list --since 1ns"), []string{"running: sleep 600"})
	paged := 0
	for _, err := range b.Client().Logs(t.Context(), api.LogQuery{Limit: 1}) {
		rig.Check(t, err)
		paged++
	}
	equal(t, "pages", paged, 3)
}

func TestFollowingTheHintsReadsEverythingWithinBudget(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	spillSequence(t, b)
	spillSequence(t, b)
	var read strings.Builder
	for line := "spillway log read last"; line != ""; {
		answer := b.Shell(line + " --max-output-size 9000").Stdout
		equal(t, "within budget", len(answer) <= 9000, true)
		text, hint, _ := strings.Cut(answer, "[more: ")
		read.WriteString(text)
		line = strings.TrimSuffix(hint, "]\n")
	}
	equal(t, "read", read.String(), sequence(9000))

	matches := 0
	for query := (api.Grep{Pattern: "77$", Context: 1, MaxOutputSize: 700}); ; {
		reply := rig.Call(b, b.Client(), api.GrepLogs, query)
		equal(t, "within budget", len(reply.Text) <= 700, true)
		matches += strings.Count(reply.Text, "77\n")
		if query.From = reply.Next; reply.Next == "" {
			break
		}
		holds(t, reply.Text, "--from "+reply.Next)
	}
	equal(t, "matches in both logs", matches, 2*90)
	equal(t, "nothing spilled again", len(rig.JSON[api.LogList](b, "log list").Logs), 2)
}

func TestKillingRunBeforeItsReplyStopsAWouldBeJob(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	cmd := b.Command("run", "--until", "never", "--", "sleep", "600")
	rig.Check(t, cmd.Start())
	rig.Eventually(t, "it runs", func() bool { return b.Find("sleep 600") != 0 })
	rig.Check(t, cmd.Process.Kill())
	_ = cmd.Wait()
	rig.Eventually(t, "it is gone", func() bool { return len(b.Processes()) == 0 })
}

func TestDamagedLogIsNamedAndSparesTheOthers(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	spillSequence(t, b)
	damaged := filepath.Base(spillSequence(t, b))
	b.Shell("printf X | dd conv=notrunc of=" + b.Data.Logs("default").Path(damaged))
	holds(t, b.Run("log", "read", "last").Stderr, "does not match its checksum")
	holds(t, b.Must("log", "grep", "^9000$"), "is damaged, and was not searched", "9000:9000")
	holds(t, b.Shell("spillway export --subject local --tar | tar t").Stdout, ".txt\n", damaged+".damaged\n")
}

func TestFailureBehindACarriageReturnIsFound(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	preview := b.Run("run", "-c", `{ seq 5000; echo 'error: it broke'; seq 5000; } | tr '\n' '\r'; exit 1`).Stdout
	holds(t, preview, "\nerror: it broke\n")
	equal(t, "grep", b.Must("log", "grep", "^error", "last"), "1:error: it broke\n")
	b.Must("run", "--max-output-size", "1", "--", "printf", `1%%\rerror: no\r9%%\n1%%\r9%%\n`)
	equal(t, "read", b.Must("log", "read", "last"), "1%␍error: no␍9%\n9%\n")
}

func TestReadKeepsItsBudgetWhereARunWouldNot(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Shell(`seq -f 'ok %g - adds' 9000 >report; printf '#!/bin/sh\ncat report' >check; chmod +x check`)
	equal(t, "a run is short", len(b.Must("run", "-c", "./check")) < 2000, true)
	for _, line := range []string{"cat report", "cd . && LC_ALL=C sed -n '1,9000p' report", "sh -c 'grep ok report'"} {
		equal(t, line, len(b.Must("run", "-c", line)) > 9900, true)
	}
	b.Shell(`printf 'not ok 9001 - divides\n  error: expected 2, got 3\n' >>report`)
	holds(t, b.Run("run", "-c", "cat report missing 2>&1").Stdout, "\nok 200 - adds\n", "cat: missing")
	lacks(t, b.Run("run", "-c", "cat report; exit 1").Stdout, "\nok 200 - adds\n")
}

func TestGrepInvertsAndCounts(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Must("run", "-c", "seq 9000")
	big := rig.JSON[api.Result](b, "run", "-c", `seq 90000; printf 'Er\033[1mror\n'`).StdoutArtifact
	b.Must("run", "-c", "yes | head -9000; seq 9000 | tr 0-9 a-j")
	equal(t, "a count", b.Must("log", "grep", "-c", "0000$", big), "9\n")
	equal(t, "switches in one word", b.Must("log", "grep", "-ic", "error", big), "1\n")
	equal(t, "a count with a limit", b.Must("log", "grep", "-c", "-m5", "1", big), "5\n")
	equal(t, "a count of none", b.Run("log", "grep", "-c", "zz", big), rig.Output{Stdout: "0\n", Status: 1})
	equal(t, "inverted", b.Must("log", "grep", "-v", "-C1", `^\d+$`, big), "90000-90000\n90001:Error\n")
	counts := strings.Fields(b.Must("log", "grep", "-c", "^89.9$"))
	equal(t, "the logs that have a match", len(counts), 2)
	holds(t, counts[0], strings.TrimSuffix(filepath.Base(big), ".txt")+":10")

	a := connect(t, b)
	equal(t, "over MCP", a.use("grep_log", fields{"log": big, "pattern": "9", "invert": true, "count": true}), b.Shell("grep -vc 9 "+big).Stdout)
	equal(t, "a tail over MCP", a.use("read_log", fields{"log": big, "tail": 2}), "90000\nError\n")
	holds(t, b.Run("log", "read", big, "--tail", "0").Stderr, "from 1")
	holds(t, b.Run("log", "read", big, "--tail", "1", "--lines", "2").Stderr, "only one")
}

func TestGrepNamesDamageBeyondItsLastMatch(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	for _, line := range []string{"seq 9000", "seq 9; yes $(seq -s- 100 200) | head -c 5M"} { // a large log's check is remembered
		id := filepath.Base(rig.JSON[api.Result](b, "run", "--as-written", "-c", line).StdoutArtifact)
		equal(t, "before", b.Must("log", "grep", "^2$", id), "2:2\n")
		file := b.Data.Logs("default").Path(id)
		b.Shell("printf x | dd conv=notrunc bs=1 seek=$(($(stat -c %s " + file + ") - 2)) of=" + file)
		holds(t, b.Run("log", "grep", "-m1", "1", id).Stderr, "does not match its checksum")
		for _, pattern := range []string{"^2$", "nothing"} {
			all := b.Run("log", "grep", pattern).Stdout
			holds(t, all, strings.TrimSuffix(id, ".txt")+" is damaged")
			lacks(t, all, "2:2")
		}
	}
}

func TestStopEndsASearch(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	b.Must("run", "-c", "yes "+strings.Repeat("x", 4000)+" | head -c 50M")
	search := b.Command("log", "grep", `\w{900}\s`, "last") // many minutes of work
	var stderr strings.Builder
	search.Stderr = &stderr
	rig.Check(t, search.Start())
	rig.Eventually(t, "the daemon has the log open", func() bool {
		return strings.Contains(b.Shell(fmt.Sprintf("ls -l /proc/%d/fd", b.Status().PID)).Stdout, "/stdout_")
	})
	b.Must("stop")
	_ = search.Wait()
	holds(t, stderr.String(), "stopping")
}
