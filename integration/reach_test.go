package integration

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"spillway/daemon/home"
	"spillway/integration/rig"
)

// logIn and logOut do to the runtime folder what systemd-logind does.
func logIn(b *rig.Box) {
	b.T.Helper()
	rig.NeedRoot(b.T)
	// The folder appears with its mount already on it, so that the daemon cannot bind underneath.
	rig.Check(b.T, os.MkdirAll(b.Path("login", "run"), 0o700))
	rig.Check(b.T, syscall.Mount("tmpfs", b.Path("login", "run"), "tmpfs", 0, "mode=700"))
	rig.Check(b.T, os.Rename(b.Path("login"), b.Path("user")))
}

func logOut(b *rig.Box) {
	b.T.Helper()
	rig.Check(b.T, os.Rename(b.Path("user"), b.Path("login")))
	rig.Check(b.T, syscall.Unmount(b.Path("login", "run"), syscall.MNT_DETACH))
}

func TestDaemonMovesAtLogoutAndComesBackAtLogin(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	runtime := b.Path("user", "run")
	b = b.With("XDG_RUNTIME_DIR=" + runtime)
	logIn(b)
	before := spillSequence(t, b)
	holds(t, before, runtime)
	pid := b.Status().PID

	logOut(b)
	b.Must("log", "list")
	meanwhile := spillSequence(t, b)
	holds(t, meanwhile, b.Path("tmp"), "/fs/local/log/")
	holds(t, b.Status().Socket, b.Path("tmp"))
	holds(t, pointerIn(t, postFrom(b, "", "seq 9000")), b.Mount())
	equal(t, "an old pointer, through the daemon", b.Must("log", "read", before, "--lines", "7"), "7\n")

	logIn(b)
	defer logOut(b)
	rig.Eventually(t, "the socket is back", func() bool { return home.Within(b.Data.Socket(), runtime) })
	holds(t, spillSequence(t, b), runtime)
	equal(t, "both earlier pointers", b.Read(before)+b.Read(meanwhile), sequence(9000)+sequence(9000))
	equal(t, "the same daemon", b.Status().PID, pid)

	b.Crash()
	b.Must("log", "list")
	equal(t, "mounts after a crash", b.Mounts(), []string{runtime, filepath.Join(runtime, "spillway/fs")})
	b.Must("stop")
}

// startWithoutTemp runs a line that starts a daemon in a /tmp of its own, where it may not write.
func startWithoutTemp(t *testing.T, line string) *rig.Box {
	t.Helper()
	b := nobodysBox(t).With("TMPDIR=/tmp", "SPILLWAY_NO_MOUNT=1")
	starter := b.Program("unshare", "--mount", "sh", "-c", `mount -t tmpfs -o mode=755 none /mnt; mkdir /mnt/box /mnt/bin
		mount --bind "$0" /mnt/box; mount --bind "${1%/*}" /mnt/bin; mount -t tmpfs -o mode=755 none /tmp; mkdir "$0"; mount --bind /mnt/box "$0"
		PATH=/mnt/bin:$PATH exec setpriv --reuid 65534 --regid 65534 --clear-groups sh -c "$2"`, b.Dir, rig.Binary(), line)
	starter.SysProcAttr = nil
	equal(t, "its start", b.Finish(starter).Status, 0)
	rig.Eventually(t, "the daemon answers", func() bool { return b.Run("status").Status == 0 })
	return b
}

func TestOnDemandDaemonWithNowhereToListenGivesWay(t *testing.T) {
	t.Parallel()
	b := startWithoutTemp(t, "spillway log list")
	b = b.With("TMPDIR=" + b.Path("tmp"))
	first := b.Status().PID
	rig.Check(t, os.Rename(b.Path("run"), b.Path("gone")))
	b.Must("log", "list")
	equal(t, "the daemon is the same", b.Status().PID == first, false)
	holds(t, b.Read(b.Data.DaemonLog()), "no other can be made")
}

func TestDaemonWithNowhereToListenIsNamed(t *testing.T) {
	t.Parallel()
	b := startWithoutTemp(t, "spillway serve >/dev/null 2>&1 &")
	rig.Check(t, os.Rename(b.Path("run"), b.Path("gone")))
	holds(t, b.Run("log", "list").Stderr, "has lost its socket", "cannot make another")
	holds(t, spillSequence(t, b), b.Data.LogRoot())
	rig.Check(t, os.Rename(b.Path("gone"), b.Path("run")))
	b.Must("log", "list")
}

func TestDaemonOutOfReachIsNamed(t *testing.T) {
	t.Parallel()
	rig.NeedRoot(t)
	b := rig.New(t)
	b.Must("log", "list")
	host, err := os.Hostname()
	rig.Check(t, err)
	for place, c := range map[string]struct{ flags, prepare, want string }{
		"a second host": {"--uts --pid --fork --mount-proc", "echo second >/proc/sys/kernel/hostname", "runs on the host " + host},
		"a sandbox":     {"", "", "out of reach from here"},
	} {
		there := func(line string) rig.Output {
			return b.With("LINE=" + c.prepare + "\nmount -t tmpfs none $XDG_RUNTIME_DIR; " + line).Shell("unshare --mount " + c.flags + ` sh -c "$LINE"`)
		}
		for _, command := range []string{"log list", "status", "doctor"} {
			out := there("spillway " + command)
			equal(t, place+": "+command, out.Status, 1)
			holds(t, out.Stdout+out.Stderr, c.want, "SPILLWAY_DATA_DIR")
			lacks(t, out.Stdout, "spillway stop")
		}
		pointer := pointerIn(t, there("spillway run -- seq 9000").Stdout)
		equal(t, "the plain file", b.Read(pointer), sequence(9000))
		equal(t, "the daemon adopts it", b.Must("log", "read", pointer, "--lines", "7"), "7\n")
	}
}

func TestDaemonThatIsStartingOrStoppingIsWaitedFor(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Must("log", "list")
	b.Crash() // what it leaves names a socket on which nothing listens
	lock, err := b.Data.Lock()
	rig.Check(t, err)
	defer lock.Close()
	equal(t, "a command that still waits", b.Shell("timeout 1 spillway log list").Status, 124)
	waiting := b.Command("log", "list")
	rig.Check(t, waiting.Start())
	lock.Close()
	rig.Check(t, waiting.Wait())

	// A request that never ends keeps the daemon stopping for its whole grace.
	pid := b.Status().PID
	_, err = b.Dial().Write([]byte("POST /v1/status HTTP/1.1\r\n"))
	rig.Check(t, err)
	b.Status() // by now it has accepted the connection
	rig.Check(t, syscall.Kill(pid, syscall.SIGTERM))
	rig.Eventually(t, "it is stopping", func() bool { return b.Run("status").Status == 3 })
	b.Must("log", "list")
	equal(t, "the daemon is the same", b.Status().PID == pid, false)
}
