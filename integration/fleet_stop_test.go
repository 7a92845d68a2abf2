package integration

import (
	"bytes"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/integration/rig"
	"spillway/integration/servers"
)

// sidecar is the host in a pod, which is forgotten when it stops.
type sidecar struct {
	rig.Host
	daemon *os.Process
}

func newSidecar(f *rig.Fleet, env ...string) *sidecar {
	host := f.StoppedHost("pod")
	host.Box = host.With("SPILLWAY_NO_AUTOSTART=1").With(env...)
	return &sidecar{Host: host}
}

func startSidecar(f *rig.Fleet, env ...string) *sidecar {
	p := newSidecar(f, env...)
	p.serve()
	return p
}

func (p *sidecar) serve() { p.daemon = p.Serve("--no-mount", "--forget-on-stop").Process }

func (p *sidecar) beginStop() {
	rig.Check(p.T, p.daemon.Signal(syscall.SIGTERM))
	p.Shell("until grep -q stopping ../serve.log; do sleep .05; done")
}

// awaitEnd returns the daemon's log.
func (p *sidecar) awaitEnd() string {
	rig.Eventually(p.T, "it has stopped", func() bool { return !rig.Alive(p.daemon.Pid) })
	return p.Read(p.Path("serve.log"))
}

const untilGo = "until [ -e go ]; do sleep .05; done; "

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
	equal(t, "hosts that have signed off", f.Database.Count("spillway.hosts WHERE stopped"), 1)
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
	b, pod := f.Host("b"), f.Host("pod", "--ephemeral")
	pod.ToBucket.Down()
	spillSequence(t, pod.Box)
	pod.Must("run", "--wait", "0", "-c", "until [ -e go ]; do sleep .05; done")
	const lost = "lost with the data directory: runs not known to be shipped whole 1, commands that still ran 1"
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
			b, p := f.Host("b"), startSidecar(f)
			p.ToBucket.Stall()
			spillSequence(t, p.Box)
			p.beginStop()
			p.Shell("sleep .5; spillway run -- echo late")
			if bucketReturns {
				p.ToBucket.Mend()
			}
			p.awaitEnd()
			equal(t, "the fleet's history", hostsAndCommands(b.Box), []string{"pod: echo late", "pod: seq 9000"})
		})
	}
}

func TestFleetPodCountsACommandThatEndsWhileItSignsOff(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	p := startSidecar(f)
	letItLeave, err := f.Database.Begin("SELECT FROM spillway.hosts FOR KEY SHARE") // which lets heartbeats through
	rig.Check(t, err)
	rig.Check(t, p.daemon.Signal(syscall.SIGTERM))
	f.Database.AwaitBlocked(1)
	rig.Check(t, p.daemon.Signal(syscall.SIGSTOP)) // so that a slow command cannot outlast the sign-off
	p.Must("run", "--", "true")
	letItLeave()
	rig.Check(t, p.daemon.Signal(syscall.SIGCONT))
	holds(t, p.awaitEnd(), "shipped whole 1, commands that still ran 0")
}

func TestFleetPodWaitsForAGuestsJob(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	p := startSidecar(f)
	guest := asGuest(p.Box)
	guest.Must("run", "--wait", "0", "-c", untilGo+"seq 9000")
	p.beginStop()
	guest.Shell("touch go")
	lacks(t, p.awaitEnd(), "lost")
	equal(t, "objects, one for each stream", len(f.Objects()), 2)
}

func TestFleetEphemeralHostTakesACommandWhileItWaitsForAnother(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	p := newSidecar(f)
	p.daemon = p.Serve("--ephemeral").Process
	p.Must("run", "--wait", "0", "-c", untilGo+"true")
	p.beginStop()
	spillSequence(t, p.Box)
	p.Shell("touch go")
	p.awaitEnd()
	equal(t, "runs, and hosts", [2]int{f.Database.Count("spillway.runs"), f.Database.Count("spillway.hosts")}, [2]int{2, 0})
}

func TestFleetPodWaitsForACommandThoughItsKeyIsRefused(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	f.Host("b") // which makes the bucket the fleet's
	p := startSidecar(f, "AWS_ACCESS_KEY_ID="+servers.ReadOnlyKey)
	spillSequence(t, p.Box)
	p.Must("run", "--wait", "0", "-c", untilGo+"sleep 1") // a job always has logs
	p.beginStop()
	p.Shell("touch go")
	holds(t, p.awaitEnd(), "shipped whole 2, commands that still ran 0")
	equal(t, "runs", f.Database.Count("spillway.runs"), 2)
}

func TestFleetPodLeavesTheList(t *testing.T) {
	t.Parallel()
	for name, trouble := range map[string]func(*sidecar){
		"after a short outage": func(p *sidecar) {
			p.ToDatabase.Down()
			rig.Eventually(p.T, "it has noticed", func() bool { return p.Run("artifact", "list").Status != 0 })
			time.AfterFunc(2*time.Second, p.ToDatabase.Mend)
			time.Sleep(time.Second)
		},
		"when a connection breaks": func(p *sidecar) {
			once := false
			p.ToDatabase.Intercept(func(sent []byte) servers.Fault {
				if once || !bytes.Contains(sent, []byte("DELETE FROM spillway.hosts WHERE id")) {
					return servers.NoFault
				}
				once = true
				return servers.CutAfter
			})
		},
		"while a delivery waits": func(p *sidecar) {
			_, err := p.Fleet.Database.Begin("SELECT FROM spillway.log_usage FOR UPDATE")
			rig.Check(p.T, err)
			p.Must("run", "--", "true")
			p.Fleet.Database.AwaitBlocked(1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := rig.NewFleet(t)
			p := startSidecar(f)
			trouble(p)
			p.beginStop()
			p.awaitEnd()
			equal(t, "hosts", f.Database.Count("spillway.hosts"), 0)
		})
	}
}

func TestFleetPodSaysThatItCouldNotLeaveTheList(t *testing.T) {
	t.Parallel()
	p := startSidecar(rig.NewFleet(t))
	p.ToDatabase.Down()
	equal(t, "what stop says", p.Run("stop").Stderr, "spillway: the fleet was not told of this stop, so its erasures may wait for this host: see `spillway host list`\n")
}

func TestFleetPodKeepsTheUploadsThatHaveFinished(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	p := newSidecar(f)
	for range 3 {
		spillSequence(t, p.Box)
	}
	uploads := 0
	p.ToBucket.Intercept(func(sent []byte) servers.Fault {
		if bytes.HasPrefix(sent, []byte("PUT ")) && bytes.Contains(sent, []byte("/logs/")) {
			if uploads++; uploads > 2 {
				return servers.StallAfter
			}
		}
		return servers.NoFault
	})
	p.serve()
	holds(t, p.Run("stop").Stderr, "shipped whole 1,")
	equal(t, "runs, and logs", [2]int{f.Database.Count("spillway.runs"), f.Database.Count("spillway.logs")}, [2]int{3, 2})
}

func TestFleetPodThatIsRestartedCountsOnlyItsNewRuns(t *testing.T) {
	t.Parallel()
	p := startSidecar(rig.NewFleet(t))
	spillSequence(t, p.Box)
	equal(t, "what the first stop says", p.Run("stop").Stderr, "")
	spillSequence(t, p.Box)
	p.ToBucket.Down()
	p.serve()
	holds(t, p.Run("stop").Stderr, "shipped whole 1,")
}

func TestFleetPodThatIsStoppedAsItStartsShipsItsRuns(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	p := newSidecar(f)
	spillSequence(t, p.Box)
	p.ToDatabase.Stall()
	daemon := p.Command("serve", "--no-mount", "--forget-on-stop")
	rig.Check(t, daemon.Start())
	rig.Eventually(t, "it has asked the database", func() bool { return p.ToDatabase.Connections() > 0 })
	rig.Check(t, daemon.Process.Signal(syscall.SIGTERM))
	time.AfterFunc(500*time.Millisecond, p.ToDatabase.Mend)
	rig.Check(t, daemon.Wait())
	equal(t, "logs", f.Database.Count("spillway.logs"), 1)
}

func TestFleetHostStopsWithoutWaitingForAFetch(t *testing.T) {
	_, a, b := twoHosts(t)
	pointer := spillSequence(t, a.Box)
	a.Must("sync")
	fetching := make(chan struct{}, 1)
	b.ToBucket.Intercept(func(sent []byte) servers.Fault {
		if !bytes.Contains(sent, []byte("/logs/")) {
			return servers.NoFault
		}
		fetching <- struct{}{}
		return servers.StallAfter
	})
	reader := b.With("SPILLWAY_NO_AUTOSTART=1").Command("log", "read", pointer)
	rig.Check(t, reader.Start())
	<-fetching
	b.Must("stop")
	equal(t, "whether the read has failed", reader.Wait() != nil, true)
	lacks(t, b.Read(b.Path("serve.log")), "a request that has not ended")
}

func TestFleetEphemeralHostShipsAPostedCommandThatItEnds(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	p := newSidecar(f)
	p.daemon = p.Serve("--ephemeral", "--token-file", p.Path("token")).Process
	caller := p.Program("curl", "--silent", "--unix-socket", p.Status().Socket, "--oauth2-bearer", strings.TrimSpace(p.Read(p.Path("token"))),
		"--data", `{"command": "seq 9000; sleep 100"}`, "http://localhost/v1/exec")
	rig.Check(t, caller.Start())
	rig.Eventually(t, "it runs", func() bool { return strings.Contains(p.Must("log", "list"), "sleep 100") })
	p.beginStop()
	lacks(t, p.awaitEnd(), "lost")
	_ = caller.Wait() // it may have been hung up on
	equal(t, "runs", f.Database.Count("spillway.runs"), 1)
}

func TestFleetHostCanBeStoppedWhileAnotherMigrates(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	_, err := f.Database.Begin("SELECT pg_advisory_xact_lock(('x' || encode('spillway', 'hex'))::bit(64)::bigint)")
	rig.Check(t, err)
	a := f.Box("a")
	daemon := a.Command("serve", "--no-mount")
	var said strings.Builder
	daemon.Stderr = &said
	rig.Check(t, daemon.Start())
	f.Database.AwaitBlocked(1)
	a.Must("stop")
	equal(t, "whether it has failed", daemon.Wait() != nil, true)
	holds(t, said.String(), "stopped during a migration")
}
