package stress

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

// The sizes in which Badger maps its files, by which a filter can tell their system calls apart.
const (
	valueLogMapping      = 32 << 20
	writeAheadLogMapping = 7 << 20
)

// startWithFault starts a program in which a system call fails whenever its second argument is length.
func startWithFault(t *testing.T, cmd *exec.Cmd, call, length uint32, errno syscall.Errno) {
	t.Helper()
	const numberAt, secondArgumentAt = 0, 24 // in struct seccomp_data, on a little-endian machine
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: numberAt},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: secondArgumentAt},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: length, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	started := make(chan error)
	go func() {
		// The filter binds this thread and its children. The thread is never unlocked, so it ends with the goroutine.
		runtime.LockOSThread()
		program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			started <- err
		} else if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
			started <- errno
		} else {
			started <- cmd.Start()
		}
	}()
	rig.Check(t, <-started)
}

func TestFailedSyncFailsTheWrite(t *testing.T) {
	for name, mapping := range map[string]uint32{"value log": valueLogMapping, "write-ahead log": writeAheadLogMapping} {
		t.Run(name, func(t *testing.T) {
			b := rig.New(t)
			b.Serve("--no-mount")
			first, err := save(b, b.Client(), "ann", "plan", 5000)
			rig.Check(t, err)
			b.Must("stop")

			var log bytes.Buffer
			daemon := b.Command("serve", "--no-mount")
			daemon.Stderr = &log
			startWithFault(t, daemon, unix.SYS_MSYNC, mapping, unix.EIO)
			rig.Eventually(t, "the daemon answers", func() bool { return b.Run("status").Status == 0 })
			if _, err := save(b, b.Client(), "ann", "plan", 9000); !errors.Is(err, api.Unavailable) || !strings.Contains(err.Error(), "input/output error") {
				t.Fatalf("a put whose sync failed: %v", err)
			}
			if err := daemon.Wait(); err == nil || !strings.Contains(log.String(), "input/output error") {
				t.Fatalf("the daemon ended with %v: %s", err, &log)
			}

			b.Serve("--no-mount")
			got := rig.Call(b, b.Client(), api.GetArtifact, api.Get{ID: first.ID})
			if mapping == valueLogMapping && got.Version != first.Version {
				t.Fatal("a value that is not on disk took the place of one that is")
			}
			_, err = save(b, b.Client(), "ann", "plan", 9000)
			rig.Check(t, err)
		})
	}
}

// A stop flushes the write-ahead log into a table, which Badger would try for ever.
func TestDaemonStopsOnADeadDisk(t *testing.T) {
	m := newMachine(t)
	daemon := m.Serve("--no-mount")
	_, err := save(m.Box, m.Client(), "ann", "plan", 10)
	rig.Check(t, err)
	m.cutPower()
	rig.Check(t, daemon.Process.Signal(syscall.SIGTERM))
	rig.Eventually(t, "it has stopped", func() bool { return !rig.Alive(daemon.Process.Pid) })
	m.reboot()
	m.Must("artifact", "get", "ann/file/plan")
}

func TestFaultsOfTheMachineAreNotDamage(t *testing.T) {
	b := rig.NewAs(t, syscall.Credential{Uid: 54321, Gid: 54321})
	b.Serve("--no-mount")
	kept, err := save(b, b.Client(), "ann", "kept", 5000)
	rig.Check(t, err)
	b.Must("stop")
	expect := func(cause, said string) {
		t.Helper()
		if !strings.Contains(said, cause) || strings.Contains(said, "damaged") || strings.Contains(said, "restore") {
			t.Errorf("for %q it says: %s", cause, said)
		}
		if got := b.Must("artifact", "get", kept.ID); got != string(payload("kept", 5000)) || len(b.Status().Damage) > 0 {
			t.Fatalf("after %q the store is not whole", cause)
		}
		b.Must("stop")
	}
	const serve = "spillway serve --no-mount"
	badger := b.Data.Path("badger")
	expect("ulimit -f", b.Shell("ulimit -f 1000; "+serve).Stderr)
	expect("ulimit -f", b.Shell("ulimit -f 20000; "+serve+"; "+serve+"; "+serve).Stderr)
	expect("too many open files", b.Shell("ulimit -n 12; "+serve).Stderr)
	expect("permission denied", b.Shell("chmod 0 "+badger+"/MANIFEST; "+serve+"; chmod 600 "+badger+"/MANIFEST").Stderr)
	expect("locked", b.Shell("flock "+badger+" "+serve).Stderr)
	for _, errno := range []syscall.Errno{unix.ENOSPC, unix.EDQUOT, unix.EROFS, unix.ENOMEM, unix.EIO} {
		var log bytes.Buffer
		daemon := b.Command("serve", "--no-mount")
		daemon.Stderr = &log
		startWithFault(t, daemon, unix.SYS_FTRUNCATE, valueLogMapping, errno)
		_ = daemon.Wait()
		expect(errno.Error(), log.String())
	}
}

func TestTmpfilesSparesAnEphemeralDaemon(t *testing.T) {
	tmpfiles := rig.NeedProgram(t, "systemd-tmpfiles")
	b := rig.New(t).With("XDG_RUNTIME_DIR=")
	b.Serve("--ephemeral", "--no-mount")
	defer b.Must("stop")
	b.Shell("echo kept | spillway artifact put --subject ann --name plan; mkdir $TMPDIR/other; touch $TMPDIR/other/file")
	const list = "find $TMPDIR -path '*/spillway*' | sort"
	before := b.Shell(list).Stdout

	// With an age of 0, everything in the box's temp directory is old enough.
	rules := b.Path("work", "rules.conf")
	rig.Check(t, os.WriteFile(rules, []byte("e "+b.Path("tmp")+" - - - 0\n"), 0o600))
	out := b.Finish(b.Program(tmpfiles, "--clean", rules))
	if _, err := os.Stat(b.Path("tmp", "other", "file")); err == nil {
		t.Fatalf("systemd-tmpfiles removed nothing: %+v", out)
	}
	if after := b.Shell(list).Stdout; after != before || !strings.Contains(after, "/data/keys") {
		t.Fatalf("before:\n%s\nafter:\n%s", before, after)
	}
	if got := b.Must("artifact", "get", "ann/file/plan"); got != "kept\n" {
		t.Fatalf("the artifact holds %q", got)
	}
}
