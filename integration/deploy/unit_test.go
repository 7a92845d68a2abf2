package deploy

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/integration/rig"
)

// unit is one of the two shipped pairs, on a machine, for the user app.
type unit struct {
	*machine
	// admin may run systemctl for it.
	admin                          *rig.Box
	systemctl, name                string
	socket, mount                  string
	environmentFile, configuration string
}

func systemUnit(m *machine) *unit {
	return &unit{
		m, m.root, "systemctl", "spillway@app", "/run/spillway/app/spillway.sock", "/run/spillway/app/fs",
		"/etc/spillway/app.env", "/etc/systemd/system",
	}
}

func userUnit(m *machine) *unit {
	m.sh(m.app, "mkdir .config")
	return &unit{
		m, m.login(), "systemctl --user", "spillway", "/run/user/1000/spillway/spillway.sock", "/run/user/1000/spillway/fs",
		"/home/app/.config/spillway/env", "/etc/systemd/user",
	}
}

// withEachUnit runs a test on two machines. On both, app's commands have HOME and PATH and no other setting.
func withEachUnit(t *testing.T, test func(*unit)) {
	for name, pick := range map[string]func(*machine) *unit{"system": systemUnit, "user": userUnit} {
		t.Run(name, func(t *testing.T) { onMachine(t, func(m *machine) { test(pick(m)) }) })
	}
}

// ctl applies a verb to the "service" or the "socket".
func (u *unit) ctl(verb, kind string) string {
	u.t.Helper()
	return u.sh(u.admin, u.systemctl+" "+verb+" "+u.name+"."+kind)
}

func (u *unit) property(name string) string {
	u.t.Helper()
	return u.ctl("show --value -p "+name, "service")
}

func (u *unit) await(property, value string) {
	u.t.Helper()
	rig.Eventually(u.t, property+" is "+value, func() bool { return u.property(property) == value })
}

func (u *unit) override(lines string) {
	u.t.Helper()
	u.write(u.configuration+"/"+u.name+".service.d/test.conf", lines+"\n")
	u.sh(u.admin, u.systemctl+" daemon-reload")
}

// wantServing checks that the daemon that app reaches is the unit's.
func (u *unit) wantServing() {
	u.t.Helper()
	status := u.app.Status()
	equal(u.t, "the daemon's pid", strconv.Itoa(status.PID), u.property("MainPID"))
	equal(u.t, "the socket", status.Socket, u.socket)
}

func (u *unit) signal(signal syscall.Signal) {
	u.t.Helper()
	pid, held := u.app.Data.Holder()
	equal(u.t, "a daemon runs", held, true)
	rig.Check(u.t, syscall.Kill(pid, signal))
}

// connect returns a way to post a command as app, for whom alone the daemon runs one.
// The daemon knows a peer by the effective user that it had when it connected.
func (u *unit) connect() (post func(line string) (api.Result, error)) {
	u.t.Helper()
	c := u.app.Client()
	rig.Check(u.t, syscall.Seteuid(int(u.app.User.Uid)))
	_, err := client.Call(context.Background(), c, api.GetStatus, api.Empty{})
	rig.Check(u.t, errors.Join(syscall.Seteuid(0), err))
	return func(line string) (api.Result, error) {
		return client.Call(context.Background(), c, api.Exec, api.Command{Command: line, Cwd: u.app.Work, Timeout: 120})
	}
}

// output is what a command prints when the daemon runs it.
func (u *unit) output(line string) string {
	u.t.Helper()
	result, err := u.connect()(line)
	rig.Check(u.t, err)
	return result.Stdout
}

func TestUnitsVerify(t *testing.T) {
	onMachine(t, func(m *machine) {
		// It reports a mistyped setting in words alone.
		const verify = "systemd-analyze verify --man=no "
		equal(t, "system", m.sh(m.root, verify+"spillway@app.service spillway@app.socket 2>&1"), "")
		equal(t, "user", m.sh(m.login(), verify+"--user spillway.service spillway.socket 2>&1"), "")
	})
}

func TestFirstCommandsActivateTheUnit(t *testing.T) {
	withEachUnit(t, func(u *unit) {
		u.ctl("start", "socket")
		equal(u.t, "a small command", u.app.Must("run", "--", "echo", "small"), "small\n")
		equal(u.t, "the service, before any need", u.property("ActiveState"), "inactive")

		var commands sync.WaitGroup
		previews := make([]string, 4)
		for i := range previews {
			commands.Go(func() { previews[i] = u.app.Run("run", "-c", flood).Stdout })
		}
		commands.Wait()
		for _, preview := range previews {
			contains(u.t, preview, "Full output saved to: "+u.mount+"/local/log/")
		}
		u.wantServing()
		u.wantMounts(u.mount)
		u.wantNoneOnDemand()

		pointer := spill(u.app, u.mount)
		wantDenied(u.stranger, "cat", pointer)
		wantDenied(u.stranger.With("SPILLWAY_TOKEN="+u.app.Token()), "spillway", "status", "--socket", u.socket)
	})
}

// wantNoneOnDemand looks for the log that every start on demand opens.
func (u *unit) wantNoneOnDemand() {
	u.t.Helper()
	_, err := os.Stat(u.app.Data.DaemonLog())
	equal(u.t, "no daemon was started on demand", os.IsNotExist(err), true)
}

func TestReadyMeansMounted(t *testing.T) {
	withEachUnit(t, func(u *unit) {
		u.ctl("start", "service")
		u.wantMounts(u.mount)
	})
}

func TestEnabledUnitStartsWithItsManager(t *testing.T) {
	withEachUnit(t, func(u *unit) {
		u.ctl("enable", "service")
		if u.admin == u.root {
			u.sh(u.root, "systemctl start multi-user.target")
		} else {
			u.sh(u.root, "systemctl restart login")
		}
		u.await("ActiveState", "active")
		u.wantMounts(u.mount)
	})
}

func TestEnabledUserUnitIsStartedOnDemand(t *testing.T) {
	onMachine(t, func(m *machine) {
		u := userUnit(m)
		u.ctl("enable", "service")
		equal(t, "status, which starts nothing", u.app.Run("status").Status, 3)
		spill(u.app, u.mount)
		u.wantServing()
		u.wantNoneOnDemand()
	})
}

func TestEnabledUserUnitWithoutItsManager(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.sh(m.root, "systemctl --global enable spillway")
		spill(m.app, "/tmp/spillway-1000")
	})
}

func TestEnabledSystemUnitIsLeftStopped(t *testing.T) {
	onMachine(t, func(m *machine) {
		u := systemUnit(m)
		u.ctl("enable", "service")
		spill(u.app, u.app.Data.LogRoot())
		contains(t, u.app.Run("log", "list").Stderr, "`systemctl start spillway@app.service`")
		u.wantNoneOnDemand()

		// Neither another user, nor another home, nor another data directory is the unit's business.
		for _, other := range []*rig.Box{m.guest, m.app.With("HOME=/home/app/other"), m.app.With("SPILLWAY_DATA_DIR=/home/app/data")} {
			equal(t, "another daemon's logs", len(logs(other)), 0)
			other.Must("stop")
		}

		u.ctl("start", "service")
		saved := logs(u.app)
		equal(t, "the logs from before the start", len(saved), 1)
		wantFlood(u.app, saved[0].Path)

		u.ctl("disable --now", "service")
		u.ctl("stop", "socket")
		spill(u.app, "/tmp/spillway-1000")
	})
}

func TestUnitTakesOver(t *testing.T) {
	withEachUnit(t, func(u *unit) {
		session := u.app
		if u.admin != u.root {
			session = u.admin
		}
		session.Must("log", "list")
		before := session.Status()
		pointer := spill(session, before.Mount)
		job := rig.JSON[api.Result](session, "run", "--wait", "0", "-c", pausing)

		u.ctl("enable --now", "service")
		equal(u.t, "the first daemon lives", rig.Alive(before.PID), false)
		u.wantServing()
		u.wantMounts(u.mount)
		wantFlood(u.app, strings.Replace(pointer, before.Mount, u.mount, 1))
		contains(u.t, u.app.Must("log", "read", pointer, "--lines", "777-777"), "777")
		resume(u.app)
		wantFlood(u.app, rig.JSON[api.Result](u.app, "job wait", job.JobID).StdoutArtifact)
	})
}

func TestEnvironmentFile(t *testing.T) {
	withEachUnit(t, func(u *unit) {
		u.write(u.environmentFile, "# SPILLWAY_DATA_DIR=/nowhere\r\nSPILLWAY_DATA_DIR = \"/home/app/my data\"\r\n"+
			"SPILLWAY_MOUNT=~/view\nSPILLWAY_MIN_FREE=3MiB\nGREETING=hello")
		u.ctl("start", "socket")
		spill(u.app, "/home/app/view")
		status := u.app.Status()
		equal(u.t, "the data directory", status.DataDir, "/home/app/my data")
		equal(u.t, "the floor", status.MinFree, 3<<20)

		u.app.Data = "/home/app/my data"
		equal(u.t, "a variable for commands", u.output("echo $GREETING"), "hello\n")

		u.override("[Service]\nRestart=no")
		u.app.Crash()
		u.await("ActiveState", "failed")
		u.wantMounts()
	})
}

// A command that read the file otherwise than systemd does would look for the token in the wrong place.
func TestCommandsReadTheEnvironmentFileAsSystemdDoes(t *testing.T) {
	onMachine(t, func(m *machine) {
		u := systemUnit(m)
		for value, want := range map[string]string{
			`~/a\ b/`:                      "/home/app/a b",
			`'/home/app/c\ "d"'`:           `/home/app/c\ "d"`,
			`"/home/app/\$e \"f\" \g"`:     `/home/app/$e "f" \g`,
			"home/app/it's # ü\t":          "/home/app/it's # ü",
			"/nowhere\nSPILLWAY_DATA_DIR=": string(m.app.Data),
		} {
			u.write(u.environmentFile, "SPILLWAY_DATA_DIR="+value+"\n")
			u.ctl("restart", "service")
			equal(t, value, m.app.Status().DataDir, want)
		}
	})
}

func TestBrokenUnitFailsNoCommand(t *testing.T) {
	withEachUnit(t, func(u *unit) {
		u.write(u.environmentFile, "SPILLWAY_GROUP=nobody-has-this\n")
		u.override("[Unit]\nStartLimitBurst=2")
		u.ctl("enable --now", "socket")
		spill(u.app, u.app.Data.LogRoot())
		contains(u.t, u.app.Run("log", "list").Stderr, "`"+u.systemctl+" status "+u.name+".service`")
		u.wantNoneOnDemand()
	})
}

func TestCommandsInheritNothing(t *testing.T) {
	withEachUnit(t, func(u *unit) {
		settings := "[Service]\nEnvironment=LISTEN_ADDRESS=mine\nStateDirectory=extra\n"
		if u.admin == u.root {
			settings += "AmbientCapabilities=CAP_SYS_ADMIN"
		}
		u.override(settings)
		u.ctl("start", "service")
		usual := "DBUS_SESSION_BUS_ADDRESS GIT_EDITOR GIT_TERMINAL_PROMPT GORACE HOME LANG LOGNAME PATH PWD PYTHONUNBUFFERED SHELL SHLVL USER XDG_RUNTIME_DIR _"
		equal(u.t, "the variables", u.output("env | cut -d= -f1 | grep -vxE '"+strings.ReplaceAll(usual, " ", "|")+"'"), "LISTEN_ADDRESS\n")
		equal(u.t, "the descriptors", u.output("ls /proc/$$/fd; true"), "0\n1\n2\n")
		const sets = `grep -E '^(Cap(Inh|Prm|Eff|Amb)|Sig(Ign|Blk))' /proc/self/status`
		equal(u.t, "the capabilities and signals that are set", u.output(sets+` | grep -vP '\t0+$'`), "")
		if u.admin == u.root {
			contains(u.t, u.root.Read("/proc/"+u.property("MainPID")+"/status"), "CapEff:\t0000000000200000")
		}
	})
}
