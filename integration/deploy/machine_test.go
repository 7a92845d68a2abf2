package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/moby/sys/mountinfo"

	"spillway/daemon/home"
	"spillway/integration/rig"
)

const (
	bootedVariable = "SPILLWAY_TEST_BOOTED"
	// agents is the group of the users app and guest, and not of stranger. testdata/boot makes them all.
	agents = 2000
)

func booted() bool { return os.Getenv(bootedVariable) != "" }

// machine is a throw-away host with systemd as its PID 1, and with a /dev/fuse that anyone may open.
type machine struct {
	t                          *testing.T
	root, app, guest, stranger *rig.Box
}

// onMachine boots a machine that has Spillway's binary and units, and runs the calling test again inside it.
func onMachine(t *testing.T, test func(*machine)) {
	t.Helper()
	boot(t, func() []string {
		units := filepath.Join(rig.Root(t), "systemd")
		return []string{rig.Binary(), units + "/system", units + "/user"}
	}, func(m *machine) {
		m.sh(m.root, "ln -s /share/spillway /usr/bin/ && cp -r /share/system /share/user /usr/lib/systemd/ && systemctl daemon-reload")
		test(m)
	})
}

// boot is onMachine with nothing installed. It copies files to /share.
func boot(t *testing.T, files func() []string, test func(*machine)) {
	t.Helper()
	if booted() {
		test(newMachine(t))
		return
	}
	rig.NeedRoot(t)
	for _, program := range []string{"/lib/systemd/systemd", "fusermount3", "unshare", "setpriv"} {
		rig.NeedProgram(t, program)
	}
	rig.Need(t, exec.Command("findmnt", "-t", "cgroup2", "-O", "rw").Run() == nil, "a writable cgroup2 file system")
	t.Parallel()

	share := t.TempDir()
	self, err := os.Executable()
	rig.Check(t, err)
	run(t, exec.Command("cp", append([]string{"-r", "-t", share, self}, files()...)...))
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	script := fmt.Sprintf("%s=1 SPILLWAY_TEST_BINARY=/usr/bin/spillway GORACE=atexit_sleep_ms=0 exec /share/%s -test.v -test.run '%s'",
		bootedVariable, filepath.Base(self), pattern)
	rig.Check(t, os.WriteFile(share+"/run", []byte(script), 0o644))
	run(t, exec.Command("chmod", "-R", "a+rX", share))

	output, err := exec.Command("testdata/boot", share).CombinedOutput()
	log, _ := os.ReadFile(share + "/test.log")
	daemonLog, _ := os.ReadFile(share + "/daemon.log")
	if err != nil || !strings.Contains(string(log), "--- PASS: "+t.Name()+" ") || strings.Contains(string(daemonLog), "DATA RACE") {
		t.Fatalf("%v\n%s\n%s\nThe daemon said:\n%.8000s", err, output, log, daemonLog)
	}
}

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, output)
	}
	return string(output)
}

func newMachine(t *testing.T) *machine {
	account := func(dir string, id uint32, groups ...uint32) *rig.Box {
		return &rig.Box{
			T: t, Dir: dir, Work: dir, Data: home.Dir(filepath.Join(dir, ".local/state/spillway")),
			Env:  []string{"HOME=" + dir, "PATH=/usr/sbin:/usr/bin", "GORACE=atexit_sleep_ms=0"},
			User: &syscall.Credential{Uid: id, Gid: id, Groups: groups},
		}
	}
	m := &machine{t, account("/", 0), account("/home/app", 1000, agents), account("/home/guest", 1001, agents), account("/home/stranger", 1002)}
	m.write("/etc/systemd/system.conf", "[Manager]\nDefaultEnvironment=GORACE=atexit_sleep_ms=0\n")
	return m
}

// sh runs a line of bash that must succeed, and returns what it printed, trimmed.
func (m *machine) sh(as *rig.Box, line string) string {
	m.t.Helper()
	out := as.Shell(line)
	if out.Status != 0 {
		m.t.Fatalf("%s: %+v", line, out)
	}
	return strings.TrimSpace(out.Stdout)
}

// write makes a file that anyone may read.
func (m *machine) write(path, content string) {
	m.t.Helper()
	rig.Check(m.t, os.MkdirAll(filepath.Dir(path), 0o755))
	rig.Check(m.t, os.WriteFile(path, []byte(content), 0o644))
}

// login starts app's own manager, and returns app with a session's environment.
func (m *machine) login() *rig.Box {
	m.t.Helper()
	m.write("/etc/systemd/user.conf", "[Manager]\nDefaultStandardOutput=inherit\nDefaultEnvironment=GORACE=atexit_sleep_ms=0\n")
	m.sh(m.root, "systemctl start login")
	m.t.Cleanup(func() { m.sh(m.root, "systemctl stop login") }) // it would take a shutdown's TERM as a request to log out
	return m.app.With("XDG_RUNTIME_DIR=/run/user/1000")
}

// wantMounts checks where Spillway is mounted on the machine. A stacked mount counts twice.
func (m *machine) wantMounts(want ...string) {
	m.t.Helper()
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter("fuse.spillway"))
	rig.Check(m.t, err)
	var dirs []string
	for _, mount := range mounts {
		dirs = append(dirs, mount.Mountpoint)
	}
	equal(m.t, "the mounts", strings.Join(dirs, " "), strings.Join(want, " "))
}
