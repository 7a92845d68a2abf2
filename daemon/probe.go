package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"

	"golang.org/x/sys/unix"

	"spillway/daemon/launch"
)

// ProbeCommand is the hidden command under which this program calls Probe.
const ProbeCommand = "__probe"

// Probe makes a request of a mount that the kernel cannot answer from its cache.
func Probe(dir string) error { return unix.Statfs(dir, new(unix.Statfs_t)) }

// probeFromOutside calls Probe in another process. Once we have read a request, not even SIGKILL ends
// the wait for its answer, so a thread of ours that asked would keep a dying daemon alive for ever.
func probeFromOutside(dir string) error {
	cmd := &exec.Cmd{Path: launch.Self, Args: []string{"spillway", ProbeCommand, dir}}
	output, err := cmd.CombinedOutput()
	// That no process could start, or that one was killed, says nothing of the mount.
	if exit, ended := errors.AsType[*exec.ExitError](err); ended && exit.Exited() {
		return fmt.Errorf("%s does not answer (%s)", dir, bytes.TrimSpace(output))
	}
	return nil
}
