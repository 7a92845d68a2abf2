package deploy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

// flood prints more than the budget.
const flood = "seq 20000"

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("%q is not in:\n%s", want, text)
	}
}

// spill does the main job: it returns a pointer below a folder, which holds all of a flood.
func spill(b *rig.Box, below string, flags ...string) (pointer string) {
	b.T.Helper()
	pointer = rig.JSON[api.Result](b, "run", append(flags, "-c", flood)...).StdoutArtifact
	if !strings.HasPrefix(pointer, below+"/") {
		b.T.Fatalf("the pointer %q is not below %s", pointer, below)
	}
	wantFlood(b, pointer)
	return pointer
}

// holdsFlood reads as the box's user, since even root cannot read another's mount.
func holdsFlood(b *rig.Box, pointer string) bool {
	return b.With("POINTER="+pointer).Shell(flood+` | cmp - "$POINTER"`).Status == 0
}

func wantFlood(b *rig.Box, pointer string) {
	b.T.Helper()
	if !holdsFlood(b, pointer) {
		b.T.Fatalf("%s does not hold the output: %+v", pointer, b.Finish(b.Program("wc", pointer)))
	}
}

func wantDenied(b *rig.Box, args ...string) {
	b.T.Helper()
	out := b.Finish(b.Program(args[0], args[1:]...))
	if out.Status == 0 || out.Stdout != "" || !strings.Contains(strings.ToLower(out.Stderr), "permission denied") {
		b.T.Fatalf("%q was not denied: %+v", args, out)
	}
}

// pausing prints half of a flood, and the rest once it is resumed.
const pausing = "seq 10000; touch paused; until [ -e resumed ]; do sleep 0.02; done; seq 10001 20000"

func awaitPause(b *rig.Box) {
	b.T.Helper()
	rig.Eventually(b.T, "the command has paused", func() bool {
		_, err := os.Stat(filepath.Join(b.Work, "paused"))
		return err == nil
	})
}

func resume(b *rig.Box) {
	b.T.Helper()
	rig.Check(b.T, os.WriteFile(filepath.Join(b.Work, "resumed"), nil, 0o644))
}

func logs(b *rig.Box, flags ...string) []api.Log {
	b.T.Helper()
	return rig.JSON[api.LogList](b, "log list", flags...).Logs
}
