package integration

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

// runner runs a command by one of the two ways in.
type runner func(api.Command) api.Result

// bothWays runs a test through `spillway run` and through POST /v1/exec.
func bothWays(t *testing.T, test func(*testing.T, *rig.Box, runner)) {
	t.Parallel()
	t.Run("run", func(t *testing.T) {
		t.Parallel()
		b := rig.New(t)
		test(t, b, func(c api.Command) api.Result {
			args := []string{"--max-output-size", strconv.Itoa(c.MaxOutputSize), "--timeout", fmt.Sprint(c.Timeout), "--spill-dir", c.SpillDir}
			for flag, set := range map[string]bool{"--merge": c.Merge, "--no-spill": c.Spill != nil, "--no-redact": c.Redact != nil} {
				if set {
					args = append(args, flag)
				}
			}
			box := b
			for name, value := range c.Env {
				box = box.With(name + "=" + value)
			}
			if c.Command != "" {
				args = append(args, "-c", c.Command)
			}
			return rig.JSON[api.Result](box, "run", append(args, c.Argv...)...)
		})
	})
	t.Run("socket", func(t *testing.T) {
		t.Parallel()
		b := rig.New(t)
		b.Serve()
		test(t, b, func(c api.Command) api.Result {
			c.Cwd = b.Work
			return rig.Call(b, b.Client(), api.Exec, c)
		})
	})
}

func TestSmallOutputPassesAndIsNotSaved(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		r := run(api.Command{Command: `printf 'a\r\n\033[1mb'; printf oops >&2; exit 3`})
		r.ExecutionTime, r.Stages = 0, nil
		equal(t, "reply", r, api.Result{Stdout: "a\r\n\033[1mb", Stderr: "oops", ExitCode: 3, Status: 3})
		exact := run(api.Command{Command: `head -c 10000 /dev/zero | tr '\0' x`})
		equal(t, "a full budget", exact.Stdout, strings.Repeat("x", 10000))
		equal(t, "success", exact.Success, true)
		equal(t, "logs", len(b.Data.Logs("default").Names()), 0)
	})
}

func TestEachStreamSpillsByItself(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		r := run(api.Command{Command: "seq 20000; echo small >&2"})
		holds(t, r.Stdout, "1\n2\n3\n", "\n19999\n20000\n",
			"...[108,894 chars / 20,000 lines truncated in preview]...\nFull output saved to: "+r.StdoutArtifact+"\n"+
				"Use read_file/grep on that path to inspect the omitted region (do NOT re-run the command through head/tail).\n")
		equal(t, "within budget", len(r.Stdout) <= 10000, true)
		equal(t, "stderr", [2]string{r.Stderr, r.StderrArtifact}, [2]string{"small\n", ""})
		equal(t, "the log", b.Read(r.StdoutArtifact), sequence(20000))
		holds(t, r.StdoutArtifact, b.Mount()+"/local/log/stdout_")

		r = run(api.Command{Command: "seq 20000 >&2"})
		equal(t, "the other log", b.Read(r.StderrArtifact), sequence(20000))
		equal(t, "stdout", r.Stdout+r.StdoutArtifact, "")
	})
}

func TestFailureInTheMiddleIsShownWithTrueLineNumbers(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		r := run(api.Command{Command: "seq 20000; echo 'FAIL: x'; seq 20000; exit 1"})
		holds(t, r.Stdout, "\n20000\nFAIL: x\n1\n")
		lines := strings.Split(b.Read(r.StdoutArtifact), "\n")
		gaps := regexp.MustCompile(`\[lines \d+-(\d+) omitted\]\n(.*)`).FindAllStringSubmatch(r.Stdout, -1)
		equal(t, "two gaps or more", len(gaps) >= 2, true)
		for _, gap := range gaps {
			last, _ := strconv.Atoi(gap[1])
			equal(t, "the line after "+gap[1], gap[2], lines[last])
		}
	})
}

func TestBackgroundChildLivesOn(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		r := run(api.Command{Command: "sleep 600 & echo done"})
		equal(t, "reply", [2]any{r.Stdout, r.ExitCode}, [2]any{"done\n", 0})
		pid := b.Find("sleep 600")
		if pid == 0 {
			t.Fatal("the child was killed")
		}
		rig.Check(t, syscall.Kill(pid, syscall.SIGKILL))
	})
}

func TestBackgroundOutputIsDrainedAndMasked(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		const secret = "correct-horse-battery-9"
		r := run(api.Command{
			Command: `(until [ -e go ]; do sleep .02; done; for i in $(seq 50); do echo tick; done; echo $API_TOKEN >&2; touch survived) & echo up`,
			Env:     map[string]string{"API_TOKEN": secret},
		})
		equal(t, "stdout", r.Stdout, "up\n")
		holds(t, r.Stderr, r.BackgroundArtifact)
		b.Shell("touch go")
		rig.Eventually(t, "all of it has arrived", func() bool { return len(b.Read(r.BackgroundArtifact)) == 50*5+len(secret)+1 })
		equal(t, "ticks", strings.Count(b.Read(r.BackgroundArtifact), "tick\n"), 50)
		lacks(t, b.Read(r.BackgroundArtifact), secret)
		rig.Eventually(t, "the writer has survived", func() bool { return b.Shell("test -e survived").Status == 0 })
	})
}

func TestTimeoutStopsEveryDescendant(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		for _, line := range []string{
			"echo step1; setsid sleep 600 & sleep 600",
			"echo step1; (setsid sleep 600 >/dev/null 2>&1 &); sleep 600",
			"echo step1; trap '' TERM; sleep 600 | cat",
		} {
			r := run(api.Command{Command: line, Timeout: 1})
			equal(t, line, [5]any{r.Stdout, r.TimedOut, r.ExitCode, r.Success, r.Status}, [5]any{"step1\n", true, -1, false, 124})
			holds(t, r.Stderr, "timed out after 1s")
			equal(t, "survivor", b.Find("sleep 600"), 0)
		}
	})
}

func TestTimeoutSparesADaemonThatTheCommandStarted(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	outer := b.Command("run", "-c", "spillway run -- seq 9000 >/dev/null; sleep 600")
	rig.Check(t, outer.Start())
	rig.Eventually(t, "the command sleeps", func() bool { return b.Find("sleep 600") != 0 })
	pid := b.Status().PID
	rig.Check(t, outer.Process.Signal(syscall.SIGTERM))
	_ = outer.Wait()
	equal(t, "the daemon", b.Status().PID, pid)
}

func TestCallerThatGoesAwayStopsItsCommand(t *testing.T) {
	t.Parallel()
	const line = "seq 20000; setsid sleep 600 & sleep 601; :"
	started := func(b *rig.Box) bool {
		names := b.Data.Logs("default").Names()
		return b.Find("sleep 600") != 0 && b.Find("sleep 601") != 0 && len(names) == 1 &&
			b.Read(b.Data.Logs("default").Path(names[0])) == sequence(20000)
	}
	stopped := func(t *testing.T, b *rig.Box) {
		rig.Eventually(t, "the command is gone", func() bool { return b.Find("sleep 600")+b.Find("sleep 601") == 0 })
		rig.Eventually(t, "the log has ended", func() bool { return !rig.JSON[api.LogList](b, "log list").Logs[0].Running })
		equal(t, "the log", b.Read(rig.JSON[api.LogList](b, "log list").Logs[0].Path), sequence(20000))
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			b := rig.New(t)
			var stdout strings.Builder
			cmd := b.Command("run", "-c", line)
			cmd.Stdout = &stdout
			rig.Check(t, cmd.Start())
			rig.Eventually(t, "the command sleeps", func() bool { return started(b) })
			rig.Check(t, cmd.Process.Signal(signal))
			_ = cmd.Wait()
			stopped(t, b)
			if signal != syscall.SIGKILL {
				equal(t, "the signal that ended it", cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(), signal)
				equal(t, "the pointer", b.Read(pointerIn(t, stdout.String())), sequence(20000))
			}
		})
	}
	t.Run("hang-up", func(t *testing.T) {
		t.Parallel()
		b := rig.New(t)
		b.Serve()
		conn := b.Dial()
		body := fmt.Sprintf(`{"command":%q,"timeout":600}`, line)
		fmt.Fprintf(conn, "POST /v1/exec HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", b.Token(), len(body), body)
		rig.Eventually(t, "the command sleeps", func() bool { return started(b) })
		conn.Close()
		stopped(t, b)
	})
}

func TestCommandOutlivesItsDaemonAndKeepsItsOutput(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*rig.Box){"stop": func(b *rig.Box) { b.Must("stop") }, "crash": (*rig.Box).Crash} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := rig.New(t)
			b.Serve()
			body := fmt.Sprintf(`{"command":"echo one; touch up; until [ -e go ]; do sleep .02; done; echo two","cwd":%q,"timeout":600}`, b.Work)
			fmt.Fprintf(b.Dial(), "POST /v1/exec HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", b.Token(), len(body), body)
			rig.Eventually(t, "the command runs", func() bool { return b.Shell("test -e up").Status == 0 })
			end(b)
			b.Shell("touch go")
			rig.Eventually(t, "its output is a log", func() bool { return b.Run("log", "read", "last").Stdout == "one\ntwo\n" })
		})
	}
}

func TestTextIsNeverBroken(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		equal(t, "a split character", run(api.Command{Command: `printf 'a\342'; sleep .1; printf '\200\224b\n'`}).Stdout, "a—b\n")
		for _, budget := range []int{1, 400, 401, 402, 403, 10000} {
			r := run(api.Command{Command: `printf x; yes 😀 | head -n 20000 | tr -d '\n'`, MaxOutputSize: budget})
			lacks(t, r.Stdout, string(utf8.RuneError))
			equal(t, "within budget", budget == 1 || len(r.Stdout) <= budget, true)
			equal(t, "pointer", pointerIn(t, r.Stdout), r.StdoutArtifact)
		}
		r := run(api.Command{Command: `printf 'ok\377\n'`})
		holds(t, r.Stdout, "ok", r.StdoutArtifact)
		equal(t, "the exact bytes", b.Read(r.StdoutArtifact), "ok\377\n")
		equal(t, "without JSON", b.Must("run", "-c", `printf 'ok\377\n'`), "ok\377\n")
	})
}

func TestPreviewIsCleanedAndTheLogIsNot(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		r := run(api.Command{Command: `printf 'a\0b\n'; seq 9000; echo 'ERROR: x'; seq 9000; exit 1`})
		holds(t, r.Stdout, "ERROR: x", "grep -a")

		r = run(api.Command{Command: `for i in $(seq 5000); do printf '\r\033[32m%d\033[0m' $i; done; echo`})
		equal(t, "frames", regexp.MustCompile(`(?m)^\d+$`).FindAllString(r.Stdout, -1), []string{"5000"})
		holds(t, b.Read(r.StdoutArtifact), "\r\033[32m4999\033[0m")

		r = run(api.Command{Command: `head -c 1000000 /dev/zero | tr '\0' x; echo NEEDLE`})
		holds(t, r.Stdout[:100], "xxxx")
		holds(t, r.Stdout, "xxNEEDLE")
		found := b.Must("log", "grep", "NEEDLE", r.StdoutArtifact)
		holds(t, found, "1:…xxx", "xNEEDLE [long line; near byte 1000000]")
		holds(t, b.Must("log", "read", r.StdoutArtifact), "xxx\n[more: spillway log read ", " --bytes 9880-1000006]")
		equal(t, "logs", len(rig.JSON[api.LogList](b, "log list").Logs), 3)
	})
}

func TestEndlessOutputIsCapped(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		b.Must("log", "limits", "--max-log-bytes", "3MB")
		r := run(api.Command{Command: "yes 123456789 | head -c 20MB; echo END"})
		log := b.Read(r.StdoutArtifact)
		equal(t, "the cap holds", len(log) <= 3e6 && len(log) > 2.9e6, true)
		equal(t, "the end is kept", strings.HasSuffix(log, "9\nEND\n"), true)
		marker := regexp.MustCompile(`\n?\[spillway: (\d+) bytes dropped here, because the log reached its size limit\]\n`).FindStringSubmatch(log)
		dropped, _ := strconv.Atoi(marker[1])
		equal(t, "every byte is counted", len(log)-len(marker[0])+dropped, 20_000_004)
		holds(t, r.Stdout, "END\n", "20,000,004 chars / 2,000,001 lines", marker[1]+" bytes from the middle were dropped")

		r = run(api.Command{Command: "yes 123456789 | head -c 2900000"})
		equal(t, "under the cap nothing is dropped", b.Read(r.StdoutArtifact), strings.Repeat("123456789\n", 290000))
	})
}

func TestCommandThatReadsTheLogsEnds(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		run(api.Command{Command: "seq 20000"})
		r := run(api.Command{Command: "cd " + b.Mount() + "; for pass in 1 2 3; do grep -rh . .; sleep .5; done"})
		equal(t, "each pass read one log", b.Read(r.StdoutArtifact), strings.Repeat(sequence(20000), 3))
	})
}

func TestSecretsAreMaskedUnlessAskedNot(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		const secret = "Zq8vN3xLp0Tt7RkWc2Ym"
		c := api.Command{
			Command: `: ` + secret + `; seq 9000; printf %s "${API_TOKEN:0:9}"; sleep .1; echo "${API_TOKEN:9}"`,
			Env:     map[string]string{"API_TOKEN": secret},
		}
		r := run(c)
		equal(t, "the log", b.Read(r.StdoutArtifact), sequence(9000)+strings.Repeat("*", len(secret))+"\n")
		holds(t, r.Stdout, "masked")
		lacks(t, r.Stdout+b.Must("log", "list", "--json"), secret[:9], secret[9:])
		c.SpillDir = "kept"
		lacks(t, b.Read(run(c).StdoutArtifact), secret[9:])
		inline := run(api.Command{Command: "DB_PASSWORD=" + secret + " printenv DB_PASSWORD; seq 9000"})
		lacks(t, b.Read(inline.StdoutArtifact)+b.Must("log", "list"), secret)
		c.Redact = new(false)
		holds(t, b.Read(run(c).StdoutArtifact), secret)
	})
}

func TestShellSemantics(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		equal(t, "merged", run(api.Command{Command: "echo 1; echo 2 >&2; echo 3", Merge: true}).Stdout, "1\n2\n3\n")
		equal(t, "a prompt", run(api.Command{Command: "read x </dev/tty"}).ExitCode, 1)
		r := run(api.Command{Command: "seq 50000 | wc -l; seq 50000 >f; exit 7"})
		equal(t, "pipes", [2]any{r.Stdout, r.ExitCode}, [2]any{"50000\n", 7})
		equal(t, "the redirection", b.Read(b.Path("work", "f")), sequence(50000))
		equal(t, "argv has no shell", run(api.Command{Argv: []string{"echo", "$HOME;", "--json"}}).Stdout, "$HOME; --json\n")
		r = run(api.Command{Command: "kill -USR1 $$"})
		equal(t, "a signal", [2]int{r.ExitCode, r.Status}, [2]int{-10, 138})
		// Whatever started the tests may have leaked descriptors, which pass on as they would unwrapped.
		const list = "ls /proc/$$/fd; :"
		if open := run(api.Command{Command: list}).Stdout; open != "0\n1\n2\n" {
			equal(t, "descriptors", open, b.Shell(list).Stdout)
		}
		equal(t, "SIGPIPE", run(api.Command{Command: "yes | head -n 1"}).Stderr, "")
	})
}

func TestProgramThatCannotStart(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		rig.Check(t, os.WriteFile(b.Path("work", "plain"), []byte("echo ran\n"), 0o600))
		for program, status := range map[string]int{"no-such-program": 127, "./missing": 127, "./plain": 126, "/tmp": 126} {
			r := run(api.Command{Argv: []string{program}})
			equal(t, program, [3]any{r.ExitCode, r.Success, r.Status}, [3]any{-1, false, status})
			holds(t, r.Error, program)
		}
		rig.Check(t, os.Chmod(b.Path("work", "plain"), 0o700))
		equal(t, "a script with no #!", run(api.Command{Argv: []string{"./plain"}}).Stdout, "ran\n")
	})
}

func TestWhereALogGoes(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		c := api.Command{Command: "seq 9000", Env: map[string]string{"PRAISONAI_TOOL_OUTPUT_DIR": "by/variable"}}
		holds(t, run(c).StdoutArtifact, b.Path("work", "by/variable/stdout_"))
		c.SpillDir = "by/field"
		r := run(c)
		holds(t, r.StdoutArtifact, b.Path("work", "by/field/stdout_"))
		equal(t, "the file", b.Read(r.StdoutArtifact), sequence(9000))
		info, err := os.Stat(r.StdoutArtifact)
		rig.Check(t, err)
		equal(t, "mode", info.Mode(), 0o600)
		equal(t, "log read", b.Must("log", "read", r.StdoutArtifact, "--lines", "7"), "7\n")

		c.SpillDir = "~/kept"
		holds(t, run(c).StdoutArtifact, b.Path("home", "kept"))

		c.SpillDir = "/dev/null/nowhere"
		r = run(c)
		holds(t, r.Stdout, `cannot save output in "/dev/null/nowhere"`)
		equal(t, "the store took it", b.Read(r.StdoutArtifact), sequence(9000))

		before := len(rig.JSON[api.LogList](b, "log list").Logs)
		r = run(api.Command{Command: "seq 9000", Spill: new(false)})
		holds(t, r.Stdout, "1\n2\n", " chars, showing first/last portions]...", "\n9000\n")
		equal(t, "nothing is saved", [2]any{r.StdoutArtifact, len(rig.JSON[api.LogList](b, "log list").Logs)}, [2]any{"", before})
	})
}

func TestExecOverTheSocket(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.With("SPILLWAY_TOKEN=spw_chosen", "NOTIFY_SOCKET="+b.Path("none"), "KEPT=1").Serve()
	cwd, err := syscall.Getwd()
	rig.Check(t, err)
	r := rig.Call(b, b.Client(), api.Exec, api.Command{Command: `pwd -P; echo "$KEPT,$ADDED,$SPILLWAY_TOKEN,$NOTIFY_SOCKET"; cat`, Env: map[string]string{"ADDED": "2"}})
	equal(t, "the caller's directory, and the environment", r.Stdout, cwd+"\n1,2,,\n")

	for body, cause := range map[string]string{
		`{}`:              "empty",
		`{"command":" "}`: "empty",
		`{"command":"touch ran","argv":["true"]}`:         "not both",
		`{"command":"touch ran","cwd":"/no/such/folder"}`: "/no/such/folder",
		`{"command":"touch ran","timeout":-1}`:            "timeout",
		`{"command":"touch ran","max_output_size":-1}`:    "max_output_size",
		`{"command":"touch ran","until":"("}`:             "until",
		`{"command":"touch ran","env":{"A=B":""}}`:        "env",
		`{"command":"touch ran","data_subject_id":" "}`:   "data_subject_id",
		`{"command":"touch ran","shell":true}`:            "shell",
	} {
		refused(t, b.Post(b.Token(), "/v1/exec", body), 400, api.InvalidBody, cause)
	}
	_, err = os.Stat("ran")
	equal(t, "nothing ran", os.IsNotExist(err), true)
}

func TestSpillsOverTheSocket(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	spill := func(query, body string) api.Spilled {
		return decoded[api.Spilled](t, b.Post(b.Token(), "/v1/spills?"+query, body))
	}
	equal(t, "small", spill("", "a\nb"), api.Spilled{Preview: "a\nb", Bytes: 3, Lines: 2})
	big := spill("max_output_size=2000&data_subject_id=ann", sequence(300000))
	equal(t, "counts", [3]any{big.Bytes, big.Lines, len(big.Preview) <= 2000}, [3]any{int64(len(sequence(300000))), int64(300000), true})
	equal(t, "the log", b.Read(pointerIn(t, big.Preview)), sequence(300000))
	holds(t, big.Artifact, b.Mount()+"/ann/log/")
	holds(t, spill("spill_dir="+b.Work, sequence(9000)).Artifact, b.Work)
	equal(t, "spill off", spill("spill=false", sequence(9000)).Artifact, "")
	refused(t, b.Post(b.Token(), "/v1/spills?max_output_size=-5", ""), 400, api.InvalidBody, "max_output_size")
	refused(t, b.Post(b.Token(), "/v1/spills?size=5", ""), 400, api.InvalidBody, "size")
}
