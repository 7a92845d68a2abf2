package integration

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

// This file has what the bare shell cannot do, and so bare_test.go cannot compare: timeouts, refusals to wait, and very long lines.

func TestTimeoutSparesTheCallersChildren(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"--timeout 1", "--timeout 1 --wait 60"} {
		b := rig.New(t)
		out := b.Shell(`spillway run ` + flags + ` -c 'echo partial; sleep 60' > >(tee copy); echo $? >&2`)
		equal(t, "what tee passed on", out.Stdout, "partial\n")
		holds(t, out.Stderr, "timed out", "\n124\n")
		b.Shell(`sleep 61 >/dev/null 2>&1 & exec spillway run ` + flags + ` -- sleep 60`)
		equal(t, "the command", b.Find("sleep 60"), 0)
		if pid := b.Find("sleep 61"); pid == 0 {
			t.Error("the caller's child was stopped")
		} else {
			rig.Check(t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
}

func TestFrozenDaemonDelaysNoTimeoutOrSignal(t *testing.T) {
	t.Parallel()
	b := rig.New(t).With("SHELL=/bin/bash")
	b.Must("setup", "opencode")
	daemon := b.Serve("--no-mount").Process
	rig.Check(t, daemon.Signal(syscall.SIGSTOP))
	defer daemon.Signal(syscall.SIGCONT) //nolint:errcheck // the box fails the test if it cannot stop the daemon
	// Each command leaves a file if it outlives the moment when it was to stop by 2 s. The daemon is waited for for 5.
	out := b.Run("run", "--timeout", "1.5", "--wait", "0.5", "-c", "echo partial; sleep 3.5; touch late")
	equal(t, "the reply", [2]any{out.Stdout, out.Status}, [2]any{"partial\n", 124})
	launcher := installedIn(b, userSettings(b, "opencode")).Shell
	out = b.Shell(launcher + ` -c 'echo partial; sleep 3.5; kill $PPID; sleep 2; touch late'; echo $?`)
	holds(t, out.Stdout, "partial\n", "\n143\n")
	equal(t, "files left by commands that ran too long", b.Shell("ls").Stdout, "")
}

func TestGitDoesNotWaitForAPerson(t *testing.T) {
	bothWays(t, func(t *testing.T, b *rig.Box, run runner) {
		rig.NeedProgram(t, "git")
		b.Shell(repository + `mkdir bin; printf '#!/bin/sh\nexec sleep 600\n' >bin/vim; chmod +x bin/vim; cp bin/vim bin/vi; cp bin/vim bin/mine`)
		for _, c := range []struct{ editor, line, names string }{
			{"vim", "git commit --amend --allow-empty", `"vim"`},
			{"mine --wait", "git rebase -i --root", `"mine --wait"`},
			{"true", "git -c core.editor='env A=1 vim' commit --allow-empty", `"env A=1 vim"`},
			{"", "TERM=dumb git tag -a v1", `"vi"`},
			{"true", "git config core.editor vim; git commit --allow-empty", `"vim"`},
		} {
			r := run(api.Command{Command: "PATH=$PWD/bin:$PATH; " + c.line, Env: map[string]string{"EDITOR": c.editor}, Timeout: 30})
			equal(t, c.line+" failed by itself", r.ExitCode > 0, true)
			holds(t, r.Stderr, "spillway: the editor "+c.names+" would wait for a person", "--no-edit")
		}
		r := run(api.Command{Command: "git config --unset core.editor; git commit --amend --allow-empty", Env: map[string]string{"EDITOR": "true"}})
		equal(t, "an editor that waits for nobody", r.ExitCode, 0)
		r = run(api.Command{Command: `printf 'protocol=https\nhost=example.invalid\n' | git credential fill`})
		holds(t, r.Stderr, "terminal prompts disabled")
	})
}

func TestLineLongerThanAnArgument(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve()
	for _, lines := range []int{6000, 30000} {
		text := strings.Repeat("é語 'a' \"$1\" `b` \\ 😀\n", lines)
		line := "cat >file <<'END'\n" + text + "END\necho $0 $# $LINENO; cat; exit 3"
		want := fmt.Sprintf("bash 0 %d\n", lines+3)
		r := rig.Call(b, b.Client(), api.Exec, api.Command{Command: line, Cwd: b.Work})
		equal(t, "over the socket", [3]any{r.Stdout, r.Stderr, r.ExitCode}, [3]any{want, "", 3})
		equal(t, "the file", b.Shell("cat file; rm file").Stdout, text)
		holds(t, connect(t, b).use("execute_command", fields{"command": line}), "exit_code: 3", want)
		equal(t, "the file", b.Shell("cat file; rm file").Stdout, text)
	}
}

func TestRequestsVariablesAreTheCommandsAlone(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	other := b.Path("work")
	reply := connect(t, b).use("execute_command", fields{
		"command": "seq 9000; echo $HOME; (sleep .3; echo later) &",
		"env":     fields{"HOME": other, "TMPDIR": other, "XDG_RUNTIME_DIR": other, "LANG": "from-the-call"},
	})
	holds(t, reply, "\n"+other+"\n", b.Path("run", "spillway"))
	lacks(t, b.Read(fmt.Sprintf("/proc/%d/environ", b.Status().PID)), other, "from-the-call")
	equal(t, "files of ours there", b.Shell("ls -A").Stdout, "")
}
