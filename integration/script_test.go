package integration

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"spillway/integration/rig"
)

// TestScripts runs the command-line transcripts in testdata/script, each in a box.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			box, _ := env.T().(testing.TB)
			for _, variable := range rig.New(box).Env {
				name, value, _ := strings.Cut(variable, "=")
				env.Setenv(name, value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": expectStatus, "keep": keepStdout},
	})
}

// expectStatus is `status N PROGRAM ARG...`: exec, with an exact exit status.
func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if exit, failed := ts.Exec(args[1], args[2:]...).(*exec.ExitError); failed { //nolint:errorlint // Exec wraps nothing
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// keepStdout is `keep NAME`: it puts the last command's output in a variable.
func keepStdout(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}
