package stress

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/home"
	"spillway/integration/rig"
)

// machine is a box whose data directory and temp folder are on an ext4 disk of their own, with a journal.
type machine struct {
	*rig.Box
	t    *testing.T
	disk string
}

func newMachine(t *testing.T) machine {
	rig.NeedRoot(t)
	b := rig.New(t)
	if out := b.Shell("mkdir disk && truncate -s 2G image && /sbin/mkfs.ext4 -q -j image && mount -o loop image disk && mkdir disk/tmp && sync -f disk"); out.Status != 0 {
		rig.Need(t, false, "a loop device: "+out.Stderr)
	}
	disk := b.Path("work", "disk")
	b = b.With("SPILLWAY_DATA_DIR="+disk+"/state/data", "TMPDIR="+disk+"/tmp")
	b.Data = home.Dir(disk + "/state/data")
	t.Cleanup(func() {
		b.Run("stop")
		rig.Check(t, syscall.Unmount(disk, syscall.MNT_DETACH))
	})
	return machine{b, t, disk}
}

// cutPower stops the disk at once. What is only in the page cache, or in a journal transaction that is still open, never reaches it.
func (m machine) cutPower() {
	const shutdown, noLogFlush = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN, EXT4_GOING_FLAGS_NOLOGFLUSH
	root, err := os.Open(m.disk)
	rig.Check(m.t, err)
	defer root.Close()
	var disk, box unix.Stat_t
	rig.Check(m.t, errors.Join(unix.Fstat(int(root.Fd()), &disk), unix.Stat(m.Dir, &box)))
	if disk.Dev == box.Dev {
		m.t.Fatal("the test's own disk is not mounted")
	}
	rig.Check(m.t, unix.IoctlSetPointerInt(int(root.Fd()), shutdown, noLogFlush))
}

// reboot ends the box's processes, and mounts the disk afresh, which replays its journal.
func (m machine) reboot() {
	for pid := range m.Processes() {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended by itself
	}
	rig.Eventually(m.t, "the disk is free", func() bool { return syscall.Unmount(m.disk, 0) == nil })
	// Another test's mount namespace may have a copy of the mount, which would keep the dead disk alive. Removing the folder detaches that.
	if out := m.Shell("rmdir disk && mkdir disk && mount -o loop image disk"); out.Status != 0 {
		m.t.Fatal(out.Stderr)
	}
}

func TestPowerCuts(t *testing.T) {
	m := newMachine(t)
	daemon := m.Serve()
	mount := m.Mount()
	allow(m.Box, m.Client(), 1<<30, 100_000)
	writers, random, cuts := newWriters(t), randomFor(-1), 0
	logs := map[string]int{}
	for ; needsMore(writers, cuts, sized(5, 200)); cuts++ {
		c := m.Client()
		var working sync.WaitGroup
		for _, w := range writers {
			working.Go(func() { w.work(c) })
		}
		// One cut in ten comes late enough for some logs to have been synced.
		time.Sleep(time.Duration(random.IntN(150)+random.IntN(10)/9*1200) * time.Millisecond)
		// The daemon loses its power too, or it could answer after a sync that overlapped the cut, which
		// ext4 may call a success. A sync that it has begun goes on in the kernel, and is cut in the middle.
		rig.Check(t, daemon.Process.Kill())
		m.cutPower()
		working.Wait()
		c.Close()
		m.reboot()

		daemon = m.Serve()
		if damage := m.Status().Damage; len(damage) > 0 {
			t.Fatalf("damage: %v", damage)
		}
		var all []api.Artifact
		for a, err := range c.Artifacts(t.Context(), api.List{Limit: 100}) {
			rig.Check(t, err)
			all = append(all, a)
		}
		subjects, err := os.ReadDir(mount)
		rig.Check(t, err)
		for _, w := range writers {
			saved := w.logs
			w.logs = map[string][]byte{}
			generation := w.erased
			if w.verify(m.Box, c, all, subjects); w.erased == generation {
				m.checkLogs(c, saved, logs)
			}
			m.checkErased(w)
		}
		c.Close()
	}
	t.Logf("%d power cuts; audited: %v; logs: %v", cuts, checkAudit(t, m.Box, writers), logs)
}

// checkLogs requires each log whose pointer was given out to be whole, or named as damaged.
func (m machine) checkLogs(c *client.Client, saved map[string][]byte, outcomes map[string]int) {
	for pointer, want := range saved {
		id := strings.TrimSuffix(filepath.Base(pointer), ".txt")
		switch got, err := os.ReadFile(m.Data.Logs("default").Path(id + ".txt")); {
		case err != nil:
			m.t.Fatalf("log %s is gone: %v", pointer, err)
		case string(got) == string(want):
			outcomes["whole"]++
		default:
			rig.Eventually(m.t, id+" is named as damaged", func() bool {
				return slices.Contains(rig.Call(m.Box, c, api.GetStatus, api.Empty{}).DamagedLogs["default"], id)
			})
			rig.Call(m.Box, c, api.DeleteLog, api.LogRef{Log: id})
			outcomes["named as damaged"]++
		}
	}
}

// checkErased searches the files of the logs for the subjects that a writer has erased.
func (m machine) checkErased(w *writer) {
	folder := m.Data.Logs("default")
	for _, name := range folder.Names() {
		text, _ := os.ReadFile(folder.Path(name))
		if first, _, _ := strings.Cut(string(text), "\n"); strings.HasPrefix(first, w.name+"-") && !strings.HasPrefix(first, w.subject()) {
			m.t.Fatalf("%s holds %s, which was erased", name, first)
		}
	}
}

func TestFinishedLogsAreSynced(t *testing.T) {
	m := newMachine(t)
	m.Serve("--no-mount")
	// The kernel writes files back oldest first, so while this one is lost it was not the kernel that saved the logs.
	m.Shell("seq 9000 >disk/unsynced")
	own := rig.JSON[api.Result](m.Box, "run", "--", "seq", "9000").StdoutArtifact
	chosen := rig.JSON[api.Result](m.Box, "run", "--spill-dir", m.disk+"/chosen", "--", "seq", "9000").StdoutArtifact
	rig.Eventually(t, "the logs have their blocks", func() bool {
		extents := m.Shell(fmt.Sprintf("/usr/sbin/filefrag -v %s %s", own, chosen)).Stdout
		return strings.Count(extents, "eof") == 2 && !strings.Contains(extents, "delalloc") && !strings.Contains(extents, "unwritten")
	})
	m.Shell("touch disk/commit; sync disk/commit") // the daemon's sync may still be waiting for the journal
	m.cutPower()
	m.reboot()
	want := m.Shell("seq 9000").Stdout
	if m.Read(own) != want || m.Read(chosen) != want || m.Read(m.disk+"/unsynced") == want {
		t.Fatal(m.Shell(fmt.Sprintf("wc -c %s %s disk/unsynced", own, chosen)).Stdout)
	}
}

// With no daemon, only the side record leads to a log on another disk, so it must be durable before the log exists.
func TestErasureReachesASpillDirAfterAPowerCut(t *testing.T) {
	m := newMachine(t)
	m.Must("--no-mount", "log", "list")
	m.Must("stop")
	m.Shell("sync -f disk")
	chosen := m.Path("work", "chosen") // beside the machine's disk, so the cut spares it
	file := rig.JSON[api.Result](m.With("SPILLWAY_NO_AUTOSTART=1"), "run", "--subject", "ann", "--spill-dir", chosen, "--", "seq", "9000").StdoutArtifact
	m.cutPower()
	m.reboot()
	if !strings.HasSuffix(m.Read(file), "\n9000\n") {
		t.Fatal("the cut reached the other disk")
	}
	erased := rig.JSON[api.ErasureReply](m.Box, "erase", "--no-mount", "--subject", "ann")
	if _, err := os.Lstat(file); !errors.Is(err, os.ErrNotExist) || !erased.Clean || erased.Deleted[api.LogSection] != 1 {
		t.Fatalf("after the erasure %+v, a look at the file gives: %v", erased, err)
	}
}
