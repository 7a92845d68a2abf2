package rig

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"

	"spillway/daemon/home"
)

// Alive reports whether a process exists, and has a thread that is not a zombie.
func Alive(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	return slices.ContainsFunc(threads, func(path string) bool {
		stat, err := os.ReadFile(path)
		return err == nil && !bytes.Contains(stat, []byte(") Z "))
	})
}

// Processes returns the command lines of what runs in the box, by pid. It knows them by their HOME.
func (b *Box) Processes() map[int]string {
	found := map[int]string{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		if slices.Contains(strings.Split(string(environ), "\x00"), "HOME="+b.Path("home")) {
			line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			found[pid] = strings.TrimSpace(strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return found
}

// Find returns the pid of the box's process with this command line, or 0.
func (b *Box) Find(line string) int {
	for pid, found := range b.Processes() {
		if found == line {
			return pid
		}
	}
	return 0
}

// Mounts returns what is mounted in the box.
func (b *Box) Mounts() (dirs []string) {
	mounts, _ := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) { return !home.Within(m.Mountpoint, b.Dir), false })
	for _, m := range mounts {
		dirs = append(dirs, m.Mountpoint)
	}
	return dirs
}

func (b *Box) close() {
	if out := b.Run("stop"); out.Status != 0 {
		b.T.Errorf("stop: %s", out.Stderr)
	}
	for deadline := time.Now().Add(10 * time.Second); len(b.Processes()) > 0 && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	for pid, line := range b.Processes() {
		b.T.Errorf("left running: %s", line)
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	for _, dir := range slices.Backward(b.Mounts()) {
		b.T.Errorf("left mounted: %s", dir)
		_ = syscall.Unmount(dir, syscall.MNT_DETACH)
	}
	races, _ := filepath.Glob(b.Path("tmp", "race.*"))
	for _, report := range races {
		b.T.Errorf("the race detector says:\n%s", b.Read(report))
	}
	if err := os.RemoveAll(b.Dir); err != nil {
		b.T.Error(err)
	}
}
