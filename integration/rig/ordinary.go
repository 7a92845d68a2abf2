package rig

import (
	"os"
	"strconv"
	"syscall"
	"testing"
)

// Nobody is the user that tests run as when they must not be root.
const Nobody = 65534

// ordinaryScript gives a mount namespace what a desktop has, a /dev/fuse that anyone
// can open, and becomes nobody. user_allow_other lets the test itself read the mount.
const ordinaryScript = `set -e
mount --make-private /; mount --make-private /dev
mount -t tmpfs tmpfs /mnt
mknod -m 666 /mnt/fuse c 10 229; mount --bind /mnt/fuse /dev/fuse
echo user_allow_other >/mnt/fuse.conf; mount --bind /mnt/fuse.conf /etc/fuse.conf
exec setpriv --reuid "$0" --regid "$0" --clear-groups "$@"`

// ServeOrdinary makes a box whose daemon mounts as an ordinary user's does:
// through fusermount3, and without passthrough.
func ServeOrdinary(t testing.TB) *Box {
	t.Helper()
	NeedProgram(t, "fusermount3")
	if os.Geteuid() != 0 {
		b := New(t)
		b.Serve()
		b.Mount()
		return b
	}
	b := NewAs(t, syscall.Credential{Uid: Nobody, Gid: Nobody})
	// A shared mount carries the daemon's out of its namespace.
	shared := b.Path("run")
	Check(t, syscall.Mount(shared, shared, "", syscall.MS_BIND, ""))
	t.Cleanup(func() {
		b.Must("stop")
		Check(t, syscall.Unmount(shared, 0))
	})
	Check(t, syscall.Mount("", shared, "", syscall.MS_SHARED, ""))
	id := strconv.Itoa(Nobody)
	cmd := b.Program("unshare", "--mount", "--propagation", "unchanged", "sh", "-c", ordinaryScript, id,
		Binary(), "serve", "--group", id, "--socket", b.Path("run", "spillway.sock"))
	cmd.SysProcAttr = nil
	b.serve(cmd)
	if status := b.Status(); status.Mount == "" || status.Passthrough {
		t.Fatalf("not an ordinary user's mount: %+v", status)
	}
	return b
}
