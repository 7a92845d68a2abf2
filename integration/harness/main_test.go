//go:build harness

// Package harness runs the real agent harnesses against a scripted model.
//
// It installs them, and then runs itself again in a network namespace that has
// only loopback. Each harness gets a throw-away home, an environment of its own and a dummy key.
//
// Tests that use opencode's shell tool are not parallel: on a busy machine it can lose the end of an output, also without Spillway.
package harness

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"spillway/integration/rig"
)

const (
	// folderVariable names the scratch folder for the harnesses. If it is set, the folder is kept for the next run.
	folderVariable = "SPILLWAY_HARNESS_DIR"
	insideVariable = "SPILLWAY_HARNESS_INSIDE"
)

func pinned() []string {
	return []string{"@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.4", "@google/gemini-cli@0.72.0", "opencode-ai@1.19.5"}
}

func module(path string) string {
	return filepath.Join(os.Getenv(folderVariable), "node_modules", path)
}

func TestMain(m *testing.M) {
	var err error
	if os.Getenv(insideVariable) == "" {
		err = installAndEnter()
	} else if err = raiseLoopback(); err == nil {
		os.Exit(rig.Main(m))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func installAndEnter() (err error) {
	if os.Geteuid() != 0 {
		return errors.New("this suite needs root, for a network namespace")
	}
	dir := os.Getenv(folderVariable)
	if dir == "" {
		if dir, err = os.MkdirTemp("", "spillway-harnesses-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	install := exec.Command("npm", append([]string{"i", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", "--prefix", dir}, pinned()...)...)
	if output, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("npm: %w\n%s", err, output)
	}
	inside := exec.Command("/proc/self/exe", os.Args[1:]...)
	inside.Env = append(os.Environ(), insideVariable+"=1", folderVariable+"="+dir)
	inside.Stdout, inside.Stderr = os.Stdout, os.Stderr
	inside.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	return inside.Run()
}

// raiseLoopback refuses to go on where there is a way out.
func raiseLoopback() error {
	links, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 {
			return fmt.Errorf("%s is up, so this is not a fresh network namespace", link.Name)
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
