package integration

import (
	"bufio"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/integration/rig"
)

// steps is a shell function that waits for a file.
const steps = "step() { until [ -e $1 ]; do sleep .02; done; }\n"

// asOwnerAndGuest runs a test of jobs with the owner's token, and again with one that has only the socket.
func asOwnerAndGuest(t *testing.T, test func(t *testing.T, b, owner *rig.Box)) {
	t.Helper()
	t.Parallel()
	for _, who := range []string{"owner", "guest"} {
		t.Run(who, func(t *testing.T) {
			t.Parallel()
			owner := rig.New(t)
			b := owner
			if who == "guest" {
				b = owner.With("SPILLWAY_TOKEN=" + rig.JSON[api.Issued](owner, "credential issue").Token)
			}
			test(t, b, owner)
		})
	}
}

func jobReply(b *rig.Box, command string, args ...string) api.Result {
	b.T.Helper()
	return rig.JSON[api.Result](b, "job "+command, args...)
}

func jobs(b *rig.Box) []api.Job { return rig.JSON[api.JobList](b, "job list").Jobs }

func TestJobIsFollowedAcrossARestart(t *testing.T) {
	t.Parallel()
	const script = `step() { until [ -e $1 ]; do sleep .02; done; }
		printf '\033[32mListening\033[0m on 80\n'; step a; echo second; step b; seq 9000; echo 'FAIL: x'; seq 9000; echo third >&2; step c; exit 4`
	for name, start := range map[string]func(*rig.Box) api.Result{
		"run": func(b *rig.Box) api.Result {
			return rig.JSON[api.Result](b, "run", "--until", "Listening on", "-c", script)
		},
		"socket": func(b *rig.Box) api.Result {
			b.Serve()
			return rig.Call(b, b.Client(), api.Exec, api.Command{Command: script, Cwd: b.Work, Until: "Listening on"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := rig.New(t)
			job := start(b)
			equal(t, "running", [2]any{job.Running, job.Stdout}, [2]any{true, "\033[32mListening\033[0m on 80\n"})
			equal(t, "its live logs", b.Read(job.StdoutArtifact)+b.Read(job.StderrArtifact), job.Stdout)
			wait := func(flags ...string) api.Result {
				return rig.JSON[api.Result](b, "job wait", append(flags, job.JobID)...)
			}
			equal(t, "nothing new", wait("--wait", "0").Stdout, "")
			b.Shell("touch a")
			equal(t, "only what is new", wait("--until", "second").Stdout, "second\n")

			b.Crash()
			b.Shell("touch b")
			rig.Eventually(t, "stdout is all there", func() bool {
				return b.Run("log", "grep", "^9000$").Stdout != "" && strings.HasSuffix(b.Read(job.StdoutArtifact), "x\n"+sequence(9000))
			})
			more := wait("--until", "third", "--max-output-size", "2000")
			lacks(t, more.Stdout, "second")
			equal(t, "within budget", [3]any{len(more.Stdout) <= 2000, more.Stderr, more.Running}, [3]any{true, "third\n", true})
			holds(t, b.Run("log", "delete", job.StdoutArtifact).Stderr, "job kill")

			b.Must("stop")
			b.Shell("touch c")
			end := b.Run("job", "wait", job.JobID)
			equal(t, "status", end.Status, 4)
			equal(t, "the last reply repeats nothing", end.Stdout, "")
			holds(t, wait("--offset", "0").Stdout, "Listening on 80", "FAIL: x", "Full output saved to: "+job.StdoutArtifact)
			holds(t, b.Must("job", "list"), job.JobID+"  exit 4")
		})
	}
}

func TestJobEndings(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	quick := rig.JSON[api.Result](b, "run", "--wait", "10m", "-c", "echo hi; exit 2")
	equal(t, "a command that ends in time is no job", [4]any{quick.Stdout, quick.ExitCode, quick.JobID, quick.StdoutArtifact}, [4]any{"hi\n", 2, "", ""})

	job := rig.JSON[api.Result](b, "run", "--until", "name: $", "-c", "setsid sleep 600 & printf 'name: '; sleep 600")
	killed := rig.JSON[api.Result](b, "job kill", job.JobID)
	equal(t, "killed", [3]any{killed.Running, killed.ExitCode, b.Find("sleep 600")}, [3]any{false, -15, 0})

	job = rig.JSON[api.Result](b, "run", "--wait", "0", "--timeout", "1s", "--", "sleep", "600")
	equal(t, "timed out", b.Run("job", "wait", job.JobID).Status, 124)

	job = rig.JSON[api.Result](b, "run", "--until", `\d`, "-c", "echo $PPID; sleep 600")
	var supervisor int
	_, err := fmt.Sscan(job.Stdout, &supervisor)
	rig.Check(t, err)
	rig.Check(t, syscall.Kill(supervisor, syscall.SIGKILL))
	orphaned := b.Run("job", "wait", job.JobID)
	equal(t, "status", orphaned.Status, 125)
	holds(t, orphaned.Stderr, "supervisor was killed")
	holds(t, b.Run("job", "wait", "nosuchid").Stderr, "no job")
}

func TestUntilSaysWhetherItMatched(t *testing.T) {
	asOwnerAndGuest(t, func(t *testing.T, b, _ *rig.Box) {
		silent := rig.JSON[api.Result](b, "run", "--until", "up", "--wait", "0.1", "-c", steps+"step a; printf 'Listening on http://localhost:3000'; step b; echo /x")
		equal(t, "a wait that ran out", silent.Matched, new(false))
		holds(t, silent.Stderr, `no match for "up"`, "--tty")
		holds(t, jobReply(b, "wait", "last", "--until", "up", "--wait", "0").Stderr, `no match for "up"`, "--tty")
		b.Shell("touch a")
		port := jobReply(b, "wait", "last", "--until", ":3000")
		equal(t, "a port with no newline", [3]any{*port.Matched, port.Stdout, port.Stderr}, [3]any{true, "Listening on http://localhost:3000", ""})
		lacks(t, jobReply(b, "wait", "last", "--until", "up", "--wait", "0").Stderr, "--tty")
		equal(t, "a reply to no until", jobReply(b, "wait", "last", "--wait", "0").Matched, nil)
		b.Shell("touch b")
		ended := jobReply(b, "wait", "last", "--until", "never")
		equal(t, "the rest", [3]any{*ended.Matched, ended.Stdout, ended.Success}, [3]any{false, "/x\n", true})
		holds(t, ended.Stderr, "ended with no match")
		equal(t, "a match in a last line", rig.JSON[api.Result](b, "run", "--until", "up", "--", "echo", "up").Matched, new(true))
		equal(t, "none at all", rig.JSON[api.Result](b, "run", "--until", "up", "--", "true").Matched, new(false))
	})
}

func TestUntilMatchesALineThatAnEarlierReplyBegan(t *testing.T) {
	asOwnerAndGuest(t, func(t *testing.T, b, _ *rig.Box) {
		b.Must("run", "--input", "--until", "Building", "-c", "printf 'Building... '; read; printf 'done\\n> '; read; echo 42")
		equal(t, "its rest", answer(b, "", "Building.*done")[:5], "done\n")
		equal(t, "an earlier prompt matches", *jobReply(b, "send", "last", "", "--until", "> ").Matched, false)
	})
}

func TestPythonIsUnbufferedWhereItsOutputWouldBeLost(t *testing.T) {
	t.Parallel()
	rig.NeedProgram(t, "python3")
	b := rig.New(t)
	server := rig.JSON[api.Result](b, "run", "--until", "Serving", "--", "python3", "-c", "import time; print('Serving'); time.sleep(600)")
	equal(t, "the ready line", server.Stdout, "Serving\n")
	b.Must("job", "kill", "last")
	const show = "echo ${PYTHONUNBUFFERED-unset}"
	equal(t, "with a timeout", b.Must("run", "--timeout", "1m", "-c", show), "1\n")
	equal(t, "with neither", b.Must("run", "-c", show), "unset\n")
	equal(t, "the caller's own", b.With("PYTHONUNBUFFERED=").Must("run", "--wait", "1m", "-c", show), "\n")
}

func TestEachReaderHasItsOwnPlace(t *testing.T) {
	asOwnerAndGuest(t, func(t *testing.T, b, owner *rig.Box) {
		ann, bob := b.With("SPILLWAY_SESSION=ann"), owner.With("SPILLWAY_SESSION=bob")
		first := rig.JSON[api.Result](ann, "run", "--until", "FAIL", "-c", steps+"echo FAIL; step a; echo fixed; echo warned >&2; step b; echo green; echo quiet >&2; sleep 600")
		both := func(r api.Result) string { return r.Stdout + r.Stderr }
		b.Shell("touch a")
		second := jobReply(ann, "wait", "last", "--until", "warned")
		equal(t, "Ann's next", both(second), "fixed\nwarned\n")
		equal(t, "Bob's first", both(jobReply(bob, "wait", first.JobID, "--wait", "0")), "FAIL\nfixed\nwarned\n")
		b.Shell("touch b")
		equal(t, "Bob's next", both(jobReply(bob, "wait", first.JobID, "--until", "quiet")), "green\nquiet\n")
		for offset, want := range map[int64]string{0: "FAIL\nfixed\ngreen\nwarned\nquiet\n", *first.Offset: "fixed\ngreen\nwarned\nquiet\n", *second.Offset: "green\nquiet\n"} {
			equal(t, fmt.Sprint("from ", offset), both(jobReply(ann, "wait", "last", "--wait", "0", "--offset", fmt.Sprint(offset))), want)
		}

		holds(t, bob.Run("job", "wait", "last").Stderr, `session "bob" has no job`)
		own := rig.JSON[api.Result](bob, "run", "--wait", "0", "--", "sleep", "600")
		listed := jobs(ann)
		equal(t, "Ann's list", fmt.Sprint(listed[0].ID, listed[0].OtherSession, listed[1].ID, listed[1].OtherSession), fmt.Sprint(first.JobID, false, own.JobID, true))
		holds(t, ann.Must("job", "list"), own.JobID+"  running (other session)")
		equal(t, "Ann's last, with no failure that was fixed", both(jobReply(ann, "kill", "last")), "green\nquiet\n")
		equal(t, "whose job Bob kills", jobReply(bob, "kill", "last").JobID, own.JobID)
	})
}

func TestJobPastItsLogsCapIsStillHeard(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Must("log", "limits", "--max-log-bytes", "20000")
	rig.JSON[api.Result](b, "run", "--wait", "0", "-c", steps+"step a; seq 30000; echo one; step b; echo two; step c; echo three")
	b.Shell("touch a")
	flood := jobReply(b, "wait", "last", "--until", "one")
	holds(t, flood.Stdout, "30000\none\n", "size limit")
	b.Shell("touch b")
	next := jobReply(b, "wait", "last", "--until", "two")
	equal(t, "the next line alone", strings.HasPrefix(next.Stdout, "two\n[spillway: the log stops"), true)
	b.Shell("touch c")
	last := jobReply(b, "wait", "last")
	equal(t, "the last line alone", strings.HasPrefix(last.Stdout, "three\n[spillway: "), true)
	equal(t, "the offset", *last.Offset, int64(len(sequence(30000)+"one\ntwo\nthree\n")))
}

func TestProcessesThatOutliveTheirCommandAreAJob(t *testing.T) {
	asOwnerAndGuest(t, func(t *testing.T, b, _ *rig.Box) {
		for name, args := range map[string][]string{
			"after a job's command": {"--until", "up", "-c", steps + "sleep 601 & echo up; step go"},
			"with a pipe":           {"-c", "sleep 601 &"},
			"with no pipe":          {"-c", "sleep 601 >/dev/null 2>&1 &"},
			"in its own session":    {"-c", "setsid sleep 601 >/dev/null 2>&1 &"},
			"under --wait":          {"--wait", "1m", "-c", "(setsid sleep 601 >/dev/null 2>&1 &)"},
			"started later":         {"-c", steps + "(step go; sleep 601 &) >/dev/null 2>&1 &"},
		} {
			id := rig.JSON[api.Result](b, "run", args...).JobID
			b.Shell("touch go")
			awaitProcess(b, "sleep 601")
			ended := jobReply(b, "wait", id)
			equal(t, name+": the reply", [3]any{ended.Success, ended.Running, ended.Background}, [3]any{true, false, true})
			equal(t, name+": the list", [3]any{jobs(b)[0].ID, jobs(b)[0].Running, jobs(b)[0].Background}, [3]any{id, true, true})
			equal(t, name+": after kill", [2]any{jobReply(b, "kill", id).Background, b.Find("sleep 601")}, [2]any{false, 0})
			b.Shell("rm go")
		}
		equal(t, "a reply with no notice", b.Run("run", "-c", steps+"step end >/dev/null 2>&1 &"), rig.Output{})
		b.Shell("touch end")
		rig.Eventually(t, "the job ends by itself", func() bool { return !jobs(b)[0].Running })

		b.Must("run", "-c", steps+"seq 9000; (step ready; printf http://localhost:3000; sleep 601) &")
		b.Shell("touch ready")
		equal(t, "a server's ready line", jobReply(b, "wait", "last", "--until", ":3000").Stdout, "http://localhost:3000")
		equal(t, "nothing new", jobReply(b, "wait", "last").Stdout, "")
		holds(t, b.Run("job", "send", "last", "x").Stderr, "has ended")
		equal(t, "a signal", [2]any{jobReply(b, "signal", "last", "TERM", "--until", "never").Background, b.Find("sleep 601")}, [2]any{false, 0})
	})
}

func TestBackgroundProcessesAreKilledRightAfterARestart(t *testing.T) {
	asOwnerAndGuest(t, func(t *testing.T, b, owner *rig.Box) {
		id := rig.JSON[api.Result](b, "run", "-c", "sleep 601 >/dev/null 2>&1 &").JobID
		awaitProcess(b, "sleep 601")
		owner.Must("stop")
		owner.Must("job", "kill", id)
		equal(t, "the process", b.Find("sleep 601"), 0)
	})
}

func TestErasedJobIsListedAndKilledByItsID(t *testing.T) {
	asOwnerAndGuest(t, func(t *testing.T, b, owner *rig.Box) {
		job := rig.JSON[api.Result](b, "run", "--subject", "ann", "--tty", "--until", "private", "-c", "echo private; sleep 600")
		equal(t, "clean", rig.JSON[api.ErasureReply](owner, "erase", "--subject", "ann").Clean, true)
		equal(t, "what is left on disk", b.Shell("grep -rlD skip private ../home ../tmp").Stdout, "")
		equal(t, "the list", jobs(b), []api.Job{{ID: job.JobID, Run: api.Run{Running: true}, Erased: true}})
		equal(t, "its output", jobReply(b, "wait", job.JobID, "--wait", "0", "--offset", "0").Stdout, "")
		holds(t, b.Run("job", "screen", job.JobID).Stderr, "erased")
		equal(t, "killed", [3]any{jobReply(b, "kill", job.JobID).Running, b.Find("sleep 600"), len(jobs(b))}, [3]any{false, 0, 0})
	})
}

func TestJobInASpillDirKeepsItsStatusAndOutput(t *testing.T) {
	asOwnerAndGuest(t, func(t *testing.T, b, _ *rig.Box) {
		job := rig.JSON[api.Result](b, "run", "--spill-dir", "own", "--until", "up", "-c", steps+"echo up; step a; echo more; step b; echo last; exit 3")
		b.Shell("touch a")
		equal(t, "while it runs", jobReply(b, "wait", "last", "--until", "more").Stdout, "more\n")
		b.Shell("touch b")
		end := b.Run("job", "wait", "last")
		equal(t, "at its end", [2]any{end.Stdout, end.Status}, [2]any{"last\n", 3})
		equal(t, "its file", b.Read(job.StdoutArtifact), "up\nmore\nlast\n")
	})
}

func TestFollowGivesEveryByteAcrossARestart(t *testing.T) {
	asOwnerAndGuest(t, func(t *testing.T, b, owner *rig.Box) {
		b.Must("run", "--until", "first", "-c", steps+`echo first; step a; yes é | head -300000; echo warned >&2; step b; exit 5`)
		follow := b.Command("job", "follow", "last")
		var stderr strings.Builder
		follow.Stderr = &stderr
		pipe, err := follow.StdoutPipe()
		rig.Check(t, err)
		rig.Check(t, follow.Start())
		lines := bufio.NewScanner(pipe)
		equal(t, "a line while it runs", lines.Scan() && lines.Text() == "first", true)
		owner.Crash()
		b.Shell("touch a")
		for range 300_000 {
			if !lines.Scan() || lines.Text() != "é" {
				t.Fatalf("got the line %q: %s", lines.Text(), &stderr)
			}
		}
		b.Shell("touch b")
		equal(t, "more lines", lines.Scan(), false)
		_ = follow.Wait()
		equal(t, "its status", follow.ProcessState.ExitCode(), 5)
		holds(t, stderr.String(), "warned\n", "ended: exit 5")
	})
}

func TestActingOnAJobTakesTheExecRight(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	token := func(flags ...string) string { return rig.JSON[api.Issued](b, "credential issue", flags...).Token }
	starter, other, withExec := token(), token(), token("--exec")
	owners := rig.JSON[api.Result](b, "run", "--input", "--wait", "0", "--", "cat").JobID
	guests := rig.JSON[api.Result](b.With("SPILLWAY_TOKEN="+starter), "run", "--input", "--wait", "0", "--", "cat").JobID
	for route, rest := range map[string]string{"send": `,"text":"x"`, "signal": `,"signal":"TERM"`, "kill": ""} {
		for _, try := range [][2]string{{starter, owners}, {other, guests}} {
			refused(t, b.Post(try[0], "/v1/jobs/"+route, fmt.Sprintf(`{"job_id":%q%s}`, try[1], rest)), 403, api.Forbidden)
		}
	}
	for _, try := range [][2]string{{withExec, owners}, {starter, guests}} {
		reply := rig.Call(b, b.ClientWith(client.Config{Token: try[0]}), api.SendToJob, api.JobSend{JobWait: api.JobWait{JobRef: api.JobRef{JobName: api.JobName{ID: try[1]}}, Until: "never"}, Text: "x", EOF: true})
		equal(t, "the answer", [2]any{reply.Stdout, reply.Success}, [2]any{"x\n", true})
	}
}

// A sandbox may write in the logs' folder, and so reach a job's socket, but it cannot read the owner's token.
func TestJobRefusesRequestsThatTheDaemonDidNotSign(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	id := rig.JSON[api.Result](b, "run", "--input", "--wait", "0", "--", "cat").JobID
	conn, err := b.Data.Logs("default").DialJob(id)
	rig.Check(t, err)
	defer conn.Close()
	fmt.Fprintln(conn, `{"request":"eyJzdG9wIjp0cnVlfQ=="}`) // {"stop":true}
	answer, _ := bufio.NewReader(conn).ReadString('\n')
	holds(t, answer, "only from the daemon")
	equal(t, "it runs on", jobReply(b, "send", id, "x", "--until", "x").Running, true)
	b.Must("job", "kill", id)
	rig.Eventually(t, "its files are gone", func() bool { return b.Shell("ls -A "+b.Data.Logs("default").Path(".jobs")).Stdout == "" })
}
