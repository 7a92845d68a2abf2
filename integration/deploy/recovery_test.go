package deploy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/integration/rig"
)

// startCommands starts one that the daemon runs and one that `spillway run` does.
// Its result resumes them, and checks that the store has all of both outputs.
func (u *unit) startCommands() (finish func()) {
	u.t.Helper()
	posted := u.connect()
	go func() { _, _ = posted(pausing) }() // its reply is lost with the daemon
	awaitPause(u.app)
	job := rig.JSON[api.Result](u.app, "run", "--wait", "0", "--merge", "-c", pausing)
	return func() {
		u.t.Helper()
		resume(u.app)
		wantFlood(u.app, rig.JSON[api.Result](u.app, "job wait", job.JobID).StdoutArtifact)
		wantFlood(u.app, job.StdoutArtifact)
		rig.Eventually(u.t, "the posted command's output is in the store", func() bool {
			for _, log := range logs(u.app) {
				if log.Command == pausing && log.JobID == "" && log.Outcome() == "exit 0" {
					return holdsFlood(u.app, log.Path)
				}
			}
			return false
		})
	}
}

func TestRestartLosesNoOutput(t *testing.T) {
	withEachUnit(t, func(u *unit) {
		u.ctl("enable --now", "service")
		finish := u.startCommands()
		u.ctl("restart", "service")
		finish()
		u.wantServing()
		u.wantMounts(u.mount)
	})
}

func TestKilledDaemonComesBack(t *testing.T) {
	withEachUnit(t, func(u *unit) {
		u.ctl("enable --now", "service")
		pointer := spill(u.app, u.mount)
		finish := u.startCommands()

		u.app.Crash()
		u.await("NRestarts", "1")
		u.await("ActiveState", "active")
		wantFlood(u.app, pointer)

		u.app.Crash()
		spill(u.app, u.mount) // while it restarts
		finish()
		u.wantServing()
		u.wantMounts(u.mount)
		u.wantNoneOnDemand()
	})
}

func TestWatchdog(t *testing.T) {
	withEachUnit(t, func(u *unit) {
		u.override("[Service]\nWatchdogSec=3\nRestart=no")
		u.ctl("start", "service")
		for range 2 {
			fed := u.property("WatchdogTimestampMonotonic")
			rig.Eventually(u.t, "the watchdog is fed", func() bool { return u.property("WatchdogTimestampMonotonic") != fed })
		}
		u.signal(syscall.SIGSTOP)
		u.await("ActiveState", "failed")
		equal(u.t, "why it ended", u.property("Result"), "watchdog")
		u.wantMounts()
	})
}

// The daemon runs and its socket answers, so only a real check of the mount can notice.
func TestWatchdogNoticesAMountThatHangs(t *testing.T) {
	onMachine(t, func(m *machine) {
		u := systemUnit(m)
		u.override("[Service]\nWatchdogSec=3")
		u.ctl("start", "service")
		pointer := spill(u.app, u.mount)
		first := u.app.Status().PID

		unserved, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
		rig.Check(t, err)
		options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", unserved.Fd())
		rig.Check(t, syscall.Mount("unserved", u.mount, "fuse", 0, options))
		u.await("Result", "watchdog")
		rig.Check(t, syscall.Unmount(u.mount, syscall.MNT_DETACH))
		unserved.Close()

		rig.Eventually(t, "the pointer opens again", func() bool { return !rig.Alive(first) && holdsFlood(u.app, pointer) })
		u.wantServing()
		u.wantMounts(u.mount)
	})
}

// A daemon that asked its own mount would outlive a SIGKILL that came between the question and the answer.
func TestKillDuringAHealthCheck(t *testing.T) {
	onMachine(t, func(m *machine) {
		for range 5 {
			m.app.Must("log", "list")
			socket := m.app.Data.Socket()
			const checks = 1000
			var replies []io.Reader
			for range 32 {
				conn := m.app.Dial()
				_, err := io.WriteString(conn, strings.Repeat("GET /ready HTTP/1.1\r\nHost: localhost\r\n\r\n", checks))
				rig.Check(t, err)
				replies = append(replies, conn)
			}
			status, err := bufio.NewReader(replies[0]).ReadString('\n')
			rig.Check(t, err)
			contains(t, status, "200 OK")
			m.app.Crash()
			// A probe that was just forked holds the socket until it executes.
			rig.Eventually(t, "the socket is closed", func() bool { return errors.Is(client.Ping(t.Context(), socket), client.ErrNoDaemon) })
		}
	})
}

func TestMountComesBack(t *testing.T) {
	onMachine(t, func(m *machine) {
		u := systemUnit(m)
		u.ctl("start", "service")
		pointer := spill(u.app, u.mount)
		m.sh(m.app, "fusermount3 -u "+u.mount)
		rig.Eventually(t, "the pointer opens after an unmount", func() bool { return holdsFlood(u.app, pointer) })

		// While the mount is busy, a forced unmount only aborts its connection.
		busy, err := unix.Open(u.mount, unix.O_PATH|unix.O_CLOEXEC, 0)
		rig.Check(t, err)
		equal(t, "a forced unmount", unix.Unmount(u.mount, unix.MNT_FORCE), error(unix.EBUSY))
		unix.Close(busy)
		rig.Eventually(t, "the pointer opens after an abort", func() bool { return holdsFlood(u.app, pointer) })
		equal(t, "restarts", u.property("NRestarts"), "0")
		u.wantMounts(u.mount)
	})
}

func TestStopWithAFileOpen(t *testing.T) {
	withEachUnit(t, func(u *unit) {
		u.ctl("start", "service")
		pointer := spill(u.app, u.mount)
		reader := u.app.Program("bash", "-c", `exec 3<"$0"; cd "$1"; touch ~/paused; exec cat`, pointer, u.mount)
		hold, err := reader.StdinPipe()
		rig.Check(u.t, err)
		rig.Check(u.t, reader.Start())
		awaitPause(u.app)

		u.ctl("stop", "service")
		equal(u.t, "how it ended", u.property("Result"), "success")
		u.wantMounts()
		u.app.Must("run", "--", "true")
		wantFlood(u.app, pointer)
		u.wantServing()
		hold.Close()
		rig.Check(u.t, reader.Wait())
	})
}

func TestStopCommandUnderAUnit(t *testing.T) {
	withEachUnit(t, func(u *unit) {
		u.ctl("enable --now", "service")
		contains(u.t, u.app.Run("stop").Stderr, "`"+u.systemctl+" stop "+u.name+".socket`")
		u.await("ActiveState", "inactive")
		u.wantMounts()
		u.app.Must("run", "--", "true")
		equal(u.t, "the service, after a small command", u.property("ActiveState"), "inactive")

		spill(u.app.With("SPILLWAY_NO_AUTOSTART=1"), u.mount)
		u.wantServing()
		u.wantNoneOnDemand()

		u.ctl("stop", "socket")
		equal(u.t, "the service, once its socket has stopped", u.property("ActiveState"), "inactive")
	})
}

// An operator's own units may listen anywhere, and are known only by the daemon's record.
func TestStartOnDemandDefersToAnySocketUnit(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.write("/etc/systemd/system/own.socket", "[Socket]\nListenStream=/run/own.sock\nSocketUser=app\n")
		m.write("/etc/systemd/system/own.service", "[Service]\nType=notify\nUser=app\nExecStart=spillway serve --mount /home/app/view\n")
		u := &unit{machine: m, admin: m.root, systemctl: "systemctl", name: "own", socket: "/run/own.sock"}
		u.ctl("start", "socket")
		u.ctl("start", "service")
		pointer := spill(m.app, "/home/app/view")
		m.app.Crash()
		m.app.Must("run", "--", "true")
		wantFlood(m.app, pointer)
		u.wantServing()
		u.wantNoneOnDemand()
	})
}

func TestUnitLeavesAForegroundDaemonAlone(t *testing.T) {
	onMachine(t, func(m *machine) {
		u := systemUnit(m)
		u.override("[Service]\nRestart=no")
		daemon := m.app.Serve()
		equal(t, "systemctl start", m.root.Shell("systemctl start "+u.name).Status, 1)
		contains(t, m.root.Read("/share/daemon.log"), "is already running")
		equal(t, "the daemon's pid", m.app.Status().PID, daemon.Process.Pid)
		spill(m.app, m.app.Mount())
	})
}

// With no unit, an ordinary user mounts through fusermount3, and clears a dead mount with it.
func TestOrdinaryUserRecoversAStaleMount(t *testing.T) {
	onMachine(t, func(m *machine) {
		pointer := spill(m.app, "/tmp/spillway-1000")
		mount := m.app.Mount()
		equal(t, "the pointer is in the mount", strings.HasPrefix(pointer, mount), true)
		wantDenied(m.root, "cat", pointer)

		m.app.Crash()
		equal(t, "the pointer of a dead daemon opens", holdsFlood(m.app, pointer), false)
		m.app.Must("run", "--", "true")
		wantFlood(m.app, pointer)
		m.wantMounts(mount)

		m.app.Crash()
		m.app.Must("stop")
		m.wantMounts()
	})
}
