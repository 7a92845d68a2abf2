// Package rig runs the built binary for tests and benchmarks, each in a box of its own.
package rig

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"spillway/integration/servers"
)

// binaryVariable carries the built binary's path from Main to the tests.
const binaryVariable = "SPILLWAY_TEST_BINARY"

// Main builds the binary and runs a package's tests. Call it from TestMain.
// If the tests have the race detector, so does the binary. It calls meanwhile before the build.
func Main(m *testing.M, meanwhile ...func()) int {
	if dir := os.Getenv(diskVariable); dir != "" {
		return serveDisk(dir)
	}
	stopIgnoringSignals()
	defer servers.StopShared()
	for _, prepare := range meanwhile {
		prepare()
	}
	dir, err := os.MkdirTemp("", "spillway-build-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = install(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

// stopIgnoringSignals undoes nohup, or a script's &. The programs that tests start would inherit that, and never end on those signals.
// A signal that we catch is back to its default in a child.
func stopIgnoringSignals() {
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
}

func build(binary string, race bool) error {
	cmd := exec.Command("go", "build", "-o", binary, "spillway/cli/spillway")
	if race {
		cmd.Args = slices.Insert(cmd.Args, 2, "-race")
	} else { // as a release is built, so that the two share what they compile
		cmd.Args = slices.Insert(cmd.Args, 2, "-trimpath")
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build: %w\n%s", err, output)
	}
	return nil
}

func install(dir string) error {
	binary := filepath.Join(dir, "spillway")
	if err := build(binary, Race()); err != nil {
		return err
	}
	if err := os.Chmod(dir, 0o755); err != nil { // tests also run it as other users
		return err
	}
	return os.Setenv(binaryVariable, binary)
}

// Binary is the path of what Main built.
func Binary() string { return os.Getenv(binaryVariable) }

// Race reports whether the race detector is on.
func Race() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Root is the top of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	Check(t, err)
	return strings.TrimSpace(string(dir))
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Need skips a test that this machine cannot run. In CI, where nothing may be skipped, it fails it.
func Need(t testing.TB, met bool, what string) {
	t.Helper()
	switch {
	case met:
	case os.Getenv("CI") == "true":
		t.Fatalf("this test needs %s", what)
	default:
		t.Skipf("needs %s", what)
	}
}

// NeedRoot is Need for the right to mount and to change user.
func NeedRoot(t testing.TB) {
	t.Helper()
	Need(t, os.Geteuid() == 0, "root")
}

// NeedProgram is Need for a program on the PATH, and returns where it is.
func NeedProgram(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	Need(t, err == nil, name)
	return path
}

// Eventually waits for something that another process does. Its limit only ends a test that has failed.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
