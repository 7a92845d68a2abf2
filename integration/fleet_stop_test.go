package integration

import (
	"os"
	"syscall"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
	"spillway/integration/servers"
)

func TestFleetHostIsStoppedByItsSocketWhileTheBucketIsSilent(t *testing.T) {
	t.Parallel()
	a := rig.NewFleet(t).Host("a")
	socket := a.Status().Socket
	other := a.With("SPILLWAY_DATA_DIR="+a.Path("other"), "SPILLWAY_DATABASE=", "SPILLWAY_BUCKET=", "SPILLWAY_TOKEN="+a.Token())
	other.Serve()
	defer other.Must("stop")
	a.ToBucket.Stall()
	rig.Eventually(t, "a status has to wait for the bucket", func() bool { return a.Status().Fleet.BucketError != "" })
	other.Must("stop", "--socket", socket)
	_, running := a.Data.Holder()
	equal(t, "whether it runs, and the other's status", [2]any{running, other.Run("status").Status}, [2]any{false, 0})
}

func TestFleetHostStopsInTimeWhileADeliveryWaits(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	a := f.Host("a")
	_, err := f.Database.Begin("SELECT FROM spillway.log_usage FOR UPDATE") // as a long erasure does
	rig.Check(t, err)
	a.Must("run", "--", "true")
	f.Database.AwaitBlocked(1)
	holds(t, a.Run("stop").Stderr, "runs that are not shipped stay on this host until the daemon is back: 1")
	lacks(t, a.Read(a.Path("serve.log")), "did not answer in time") // which it would say had it waited the delivery out
}

func TestFleetEphemeralHostShipsAndLeaves(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	pod, b := f.Box("pod"), f.Host("b")
	daemon := pod.Serve("--ephemeral")
	pointer := spillSequence(t, pod)
	rig.Check(t, daemon.Process.Signal(os.Interrupt))
	rig.Eventually(t, "it has stopped", func() bool { return !rig.Alive(daemon.Process.Pid) })
	equal(t, "its log, and the hosts", [2]any{b.Read(seenFrom(b, pointer)), b.Status().Fleet.Hosts}, [2]any{sequence(9000), 1})
}

func TestFleetPodShipsItsLastCommandAndIsForgotten(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	b, pod := f.Host("b"), f.Box("pod")
	pod = pod.With("SPILLWAY_DATA_DIR="+string(pod.Data), "SPILLWAY_NO_AUTOSTART=1")
	holds(t, pod.Run("serve", "--ephemeral").Stderr, "use --forget-on-stop")
	holds(t, pod.With("SPILLWAY_DATABASE=", "SPILLWAY_BUCKET=").Run("serve", "--forget-on-stop").Stderr, "is for a host in a fleet")
	early := spillSequence(t, pod)
	daemon := pod.Serve("--no-mount", "--forget-on-stop")
	build := rig.JSON[api.Result](pod, "run", "--wait", "0", "-c", "until grep -q stopping ../serve.log; do sleep .05; done; sleep .5; seq 9000")
	pod.Must("run", "-c", "until [ -e go ]; do sleep .05; done & echo it has ended")
	defer pod.Shell("touch go")
	equal(t, "what stop says", pod.Run("stop").Stderr, "")
	rig.Eventually(t, "it has stopped", func() bool { return !rig.Alive(daemon.Process.Pid) })
	equal(t, "a log from before the daemon, and one that ended during its stop",
		b.Must("log", "read", early, "--tail", "1")+b.Must("log", "read", build.JobID, "--tail", "1"), "9000\n9000\n")
	equal(t, "whether an erasure waits for nobody", erase(b.Box).Clean, true)
}

func TestFleetEphemeralHostSaysWhatItLoses(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	bucket := servers.NewProxy(t, f.S3.Address)
	b, pod := f.Host("b"), f.Box("pod").With(f.S3.Environment(bucket.Address)...)
	pod.Serve("--ephemeral")
	bucket.Down()
	spillSequence(t, pod)
	pod.Must("run", "--wait", "0", "-c", "until [ -e go ]; do sleep .05; done")
	const lost = "lost with the data directory: runs that were not shipped whole 1, commands that still ran 1"
	holds(t, pod.Run("stop").Stderr, lost)
	pod.Shell("touch go")
	rig.Eventually(t, "the daemon has said so too", func() bool { return pod.Shell("grep -q '"+lost+"' ../serve.log").Status == 0 })
	equal(t, "the fleet's history", hostsAndCommands(b.Box), []string{"pod: seq 9000"})
}

func TestFleetPodShipsACommandThatEndsDuringItsLastUpload(t *testing.T) {
	t.Parallel()
	for name, bucketReturns := range map[string]bool{"a slow bucket": true, "a silent bucket": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := rig.NewFleet(t)
			bucket := servers.NewProxy(t, f.S3.Address)
			b, pod := f.Host("b"), f.Box("pod").With(f.S3.Environment(bucket.Address)...).With("SPILLWAY_NO_AUTOSTART=1")
			daemon := pod.Serve("--no-mount", "--forget-on-stop").Process
			bucket.Stall()
			spillSequence(t, pod)
			rig.Check(t, daemon.Signal(os.Interrupt))
			pod.Shell("until grep -q stopping ../serve.log; do sleep .05; done; sleep .5; spillway run -- echo late")
			if bucketReturns {
				bucket.Mend()
			}
			rig.Eventually(t, "it has stopped", func() bool { return !rig.Alive(daemon.Pid) })
			equal(t, "the fleet's history", hostsAndCommands(b.Box), []string{"pod: echo late", "pod: seq 9000"})
		})
	}
}

func TestFleetPodCountsACommandThatEndsWhileItSignsOff(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	pod := f.Box("pod").With("SPILLWAY_NO_AUTOSTART=1")
	daemon := pod.Serve("--no-mount", "--forget-on-stop").Process
	letItLeave, err := f.Database.Begin("SELECT FROM spillway.hosts FOR KEY SHARE") // which lets heartbeats through
	rig.Check(t, err)
	rig.Check(t, daemon.Signal(os.Interrupt))
	f.Database.AwaitBlocked(1)
	rig.Check(t, daemon.Signal(syscall.SIGSTOP)) // so that a slow command cannot outlast the sign-off
	pod.Must("run", "--", "true")
	letItLeave()
	rig.Check(t, daemon.Signal(syscall.SIGCONT))
	rig.Eventually(t, "it has stopped", func() bool { return !rig.Alive(daemon.Pid) })
	holds(t, pod.Read(pod.Path("serve.log")), "runs that were not shipped whole 1, commands that still ran 0")
}
