package stress

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

func TestJobInASandboxThatForbidsSockets(t *testing.T) {
	b := rig.New(t)
	b.Serve()
	sandboxed := func(args ...string) rig.Output {
		var stdout, stderr bytes.Buffer
		cmd := b.Command(args...)
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		startWithFault(t, cmd, unix.SYS_SOCKET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.EPERM)
		_ = cmd.Wait()
		return rig.Output{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
	}
	for where, kill := range map[string]func(...string) rig.Output{"outside": b.Run, "inside": sandboxed} {
		job := rig.Decode[api.Result](b, sandboxed("run", "--json", "--input", "--until", "up", "-c", "echo up; sleep .2; echo more; sleep 600"))
		if got := b.Must("job", "wait", job.JobID, "--until", "more"); got != "more\n" {
			t.Errorf("its new output is %q", got)
		}
		if got := b.Run("job", "send", job.JobID, "x"); !strings.Contains(got.Stderr, "forbids sockets") {
			t.Errorf("sending to it: %+v", got)
		}
		if got := kill("job", "kill", job.JobID); got.Status != 0 {
			t.Errorf("killing it from %s: %+v", where, got)
		}
		if got := b.Run("job", "wait", job.JobID); got.Status != 128+int(unix.SIGTERM) {
			t.Errorf("after it was killed from %s: %+v", where, got)
		}
	}
}

func TestJobIsHeardThroughADipUnderTheFloor(t *testing.T) {
	rig.NeedRoot(t)
	b := rig.New(t)
	if out := b.Shell("mkdir disk && mount -t tmpfs -o size=8m tmpfs disk"); out.Status != 0 {
		rig.Need(t, false, "a tmpfs: "+out.Stderr)
	}
	t.Cleanup(func() { rig.Check(t, unix.Unmount(b.Path("work", "disk"), unix.MNT_DETACH)) })
	job := rig.JSON[api.Result](b, "run", "--spill-dir", "disk", "--input", "--wait", "0", "--", "cat")
	b.Shell("cat /dev/zero >disk/filler")
	if got := b.Must("job", "send", "last", "during", "--until", "during"); !strings.HasPrefix(got, "during\n") || !strings.Contains(got, "floor") {
		t.Errorf("under the floor it answers %q", got)
	}
	b.Shell("rm disk/filler")
	if got := b.Must("job", "send", "last", "after", "--until", "after"); got != "after\n" || b.Read(job.StdoutArtifact) != "during\nafter\n" {
		t.Errorf("afterwards it answers %q, and its log holds %q", got, b.Read(job.StdoutArtifact))
	}
	b.Must("job", "kill", "last")
}
