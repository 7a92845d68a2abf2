package rig

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// diskVariable makes a test binary serve a Disk at that path, in place of running tests.
const diskVariable = "SPILLWAY_TEST_DISK"

// Disk stands in for a network disk: a FUSE file system that caches nothing, and whose server can be suspended.
type Disk struct {
	Dir string
	// Backing holds the same files, and answers while the disk hangs.
	Backing string
	box     *Box
	server  *os.Process
}

// NewDisk mounts one in the box, until the test ends.
func (b *Box) NewDisk() *Disk {
	b.T.Helper()
	NeedRoot(b.T)
	d := &Disk{Dir: b.Path("disk"), Backing: b.Path("disk.backing"), box: b}
	Check(b.T, os.Mkdir(d.Dir, 0o700))
	Check(b.T, os.Mkdir(d.Backing, 0o700))
	cmd := exec.Command("/proc/self/exe")
	cmd.Env, cmd.Stderr = []string{diskVariable + "=" + d.Dir}, os.Stderr
	Check(b.T, cmd.Start())
	d.server = cmd.Process
	b.T.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait() // this fails whatever still waits for the disk
		Check(b.T, syscall.Unmount(d.Dir, syscall.MNT_DETACH))
	})
	Eventually(b.T, "the disk is mounted", func() bool { return slices.Contains(b.Mounts(), d.Dir) })
	return d
}

// Hang returns once the disk has stopped answering.
func (d *Disk) Hang() {
	Check(d.box.T, d.server.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(d.server.Pid, nil, syscall.WUNTRACED, nil)
	Check(d.box.T, err)
}

// Return lets it answer again, starting with the calls that have waited.
func (d *Disk) Return() { Check(d.box.T, d.server.Signal(syscall.SIGCONT)) }

func serveDisk(dir string) int {
	root, err := fs.NewLoopbackRoot(dir + ".backing")
	var server *fuse.Server
	if err == nil {
		server, err = fs.Mount(dir, root, &fs.Options{MountOptions: fuse.MountOptions{DirectMountStrict: true, DisabledCapabilities: fuse.CAP_PASSTHROUGH}})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	server.Wait()
	return 0
}
