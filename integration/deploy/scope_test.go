package deploy

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"spillway/integration/rig"
)

func (m *machine) cgroupOfDaemon(b *rig.Box) string {
	m.t.Helper()
	return m.sh(m.root, fmt.Sprintf("grep ^0:: /proc/%d/cgroup", b.Status().PID))
}

func TestDaemonOutlivesTheUnitThatStartedIt(t *testing.T) {
	for _, manager := range []string{"system", "user"} {
		t.Run(manager, func(t *testing.T) {
			onMachine(t, func(m *machine) {
				b := m.root.With("HOME=/srv")
				if b.Work = "/srv"; manager == "user" {
					b = m.login()
				}
				// Many times, since systemd's TERM hits the helper that unmounts only now and then.
				for i := range 10 {
					unit := fmt.Sprintf("caller%d", i)
					m.sh(b, "rm -f started; systemd-run --"+manager+" --same-dir -E HOME -E GORACE -p KillSignal=SIGKILL --unit "+unit+
						" sh -c 'spillway log list; touch started; sleep 100'")
					rig.Eventually(t, "the daemon has started", func() bool { return b.Shell("test -e started").Status == 0 })
					pointer := spill(b, b.Mount())
					cgroup := m.cgroupOfDaemon(b)
					contains(t, cgroup, "/spillway-daemon-")

					m.sh(b, "systemctl --"+manager+" stop "+unit)
					wantFlood(b, pointer)
					m.sh(b, "systemctl --"+manager+" stop "+cgroup[strings.LastIndex(cgroup, "/")+1:])
					m.wantMounts()
				}
				equal(t, "warnings", b.Shell("grep WARN ~/.local/state/spillway/daemon.log").Stdout, "")
			})
		})
	}
}

func TestDaemonStartsPlainlyWhereItGetsNoScope(t *testing.T) {
	onMachine(t, func(m *machine) {
		start := func(b *rig.Box, mount, logged string) {
			spill(b, mount)
			contains(t, m.cgroupOfDaemon(b), "/test.service")
			contains(t, b.Read(b.Data.DaemonLog()), logged)
			b.Must("stop")
		}
		start(m.app, "/tmp/spillway-1000", "loginctl enable-linger")
		// With no system bus, the user's manager cannot ask for a process that lies outside its own part of the tree.
		session := m.login()
		start(session, "/run/user/1000", `.scope ended as \"failed\"`)

		var manager int
		_, err := fmt.Sscan(m.sh(m.root, "systemctl show --value -p MainPID login"), &manager)
		rig.Check(t, err)
		rig.Check(t, syscall.Kill(manager, syscall.SIGSTOP))
		start(session, "/run/user/1000", "cannot reach systemd")
	})
}

func TestDaemonStopsWithTheSandboxThatStartedIt(t *testing.T) {
	onMachine(t, func(m *machine) {
		b := m.root.With("HOME=/srv")
		b.Work, b.Data = "/srv", "/srv/.local/state/spillway"
		for _, c := range []struct{ options, logged string }{
			{"-p PrivateTmp=yes", "mount namespace"},
			{"-p ProtectSystem=strict -p ReadWritePaths='/srv /tmp'", "mount namespace"},
			{"-p PrivateNetwork=yes", "namespace"}, // from systemd 254, this makes a mount namespace too
			{"-p NoNewPrivileges=yes", "NoNewPrivileges"},
			{"-p SystemCallFilter=~@reboot", "system call filter"},
		} {
			// For a oneshot, systemd-run returns when the command has ended.
			m.sh(b, "systemd-run -p Type=oneshot -E HOME -E GORACE "+c.options+" spillway log list")
			rig.Eventually(t, c.options+": the daemon has stopped", func() bool {
				_, running := b.Data.Holder()
				return !running
			})
			contains(t, m.sh(b, "grep 'no scope' "+b.Data.DaemonLog()+" | tail -1"), c.logged)
			spill(b, "/tmp/spillway-0")
			contains(t, m.cgroupOfDaemon(b), "/spillway-daemon-")
			m.sh(b, "spillway stop && rm "+b.Data.DaemonLog())
			m.wantMounts()
		}
	})
}

func TestTimeoutSparesTheDaemonThatItsCommandStarted(t *testing.T) {
	onMachine(t, func(m *machine) {
		b := m.root.With("HOME=/srv")
		b.Work = "/srv"
		// The command is stopped as soon as the daemon's process is there, which is before it has its scope.
		out := b.Shell(`spillway run --no-spill -c 'spillway log list &
			until grep -qs -e --on-deman[d] /proc/[0-9]*/cmdline; do :; done
			kill $PPID; sleep 100'`)
		equal(t, "the command was stopped", out.Status != 0, true)
		rig.Eventually(t, "the daemon answers", func() bool { return b.Run("status").Status == 0 })
		contains(t, m.cgroupOfDaemon(b), "/spillway-daemon-")
		b.Must("stop")
	})
}

func TestUnitsPathComesBeforeTheCallers(t *testing.T) {
	withEachUnit(t, func(u *unit) {
		post := func() string {
			u.ctl("restart", "service")
			return u.sh(u.app, `umask 027; PATH=/mine:$PATH curl -sS --unix-socket `+u.socket+` -H "Authorization: Bearer `+u.app.Token()+
				`" -d '{"command": "echo $(umask) $PATH"}' http://localhost/v1/exec`)
		}
		u.ctl("start", "service")
		contains(u.t, post(), `"0027 /mine:`)
		u.write(u.environmentFile, "PATH=/units:/usr/bin\n")
		contains(u.t, post(), `"0027 /units:/usr/bin\n"`)
	})
}
