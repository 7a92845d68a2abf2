package fusefs

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

const (
	fsName  = "spillway"
	fsType  = "fuse." + fsName
	maxRead = 1 << 20
	helper  = "fusermount3"
)

// Options shape a mount.
type Options struct {
	// Group, if set, may read the mount. Otherwise only the daemon's user may.
	Group  *int
	Now    func() time.Time
	Logger *slog.Logger
}

// Mount is a mounted view.
type Mount struct {
	Dir string
	fs  *fileSystem
	// device tells this mount from whatever else may come to be on Dir.
	device uint64
	ended  atomic.Bool
}

// New mounts source on the empty folder dir. Its error says why there is no mount.
func New(dir string, source Source, opts Options) (*Mount, error) {
	fs := newFileSystem(source, opts)
	fs.source = source
	return mount(dir, fs, fs, opts)
}

// NewShared is New for a fleet's project.
func NewShared(dir string, source SharedSource, opts Options) (*Mount, error) {
	fs := newFileSystem(source, opts)
	return mount(dir, fs, &sharedFileSystem{fileSystem: fs, source: source, listings: map[uint64]*listing{}}, opts)
}

func mount(dir string, fs *fileSystem, handlers fuse.RawFileSystem, opts Options) (*Mount, error) {
	settings := &fuse.MountOptions{
		Name: fsName, FsName: fsName, Options: []string{"ro", "default_permissions"}, AllowOther: opts.Group != nil,
		MaxWrite: maxRead, DisableXAttrs: true, MaxBackground: 64,
		DisableReadDirPlus: fs.isShared(), // it would fill a cache that a shared mount does not use
		MaxStackDepth:      2,             // so that passthrough works on overlayfs, as in a container
		Logger:             slog.NewLogLogger(opts.Logger.Handler(), slog.LevelDebug),
	}
	target, err := attach(dir, settings.AllowOther)
	if err != nil {
		return nil, err
	}
	server, err := fuse.NewServer(handlers, target, settings)
	if err != nil {
		hint := ""
		if settings.AllowOther {
			hint = "; sharing with a group needs user_allow_other in /etc/fuse.conf"
		}
		return nil, fmt.Errorf("%s could not mount %s (%s)%s", helper, dir, strings.TrimSpace(err.Error()), hint)
	}
	m := &Mount{Dir: dir, fs: fs, device: deviceOf(dir)}
	go func() {
		server.Serve()
		m.ended.Store(true)
	}()
	return m, nil
}

// attach mounts directly where it may, so that root needs no helper, and returns
// what go-fuse should serve. go-fuse's own DirectMount lets children inherit
// /dev/fuse, and readers then hang after a crash for as long as any child lives.
func attach(dir string, allowOther bool) (string, error) {
	fd, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", fmt.Errorf("cannot open /dev/fuse: %w", err)
	}
	data := fmt.Sprintf("fd=%d,rootmode=40000,user_id=%d,group_id=%d,max_read=%d,default_permissions",
		fd, os.Geteuid(), os.Getegid(), maxRead)
	if allowOther {
		data += ",allow_other"
	}
	err = unix.Mount(fsName, dir, fsType, unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV, data)
	if err == nil {
		return fmt.Sprintf("/dev/fd/%d", fd), nil
	}
	unix.Close(fd)
	if _, missing := exec.LookPath(helper); missing != nil {
		return "", fmt.Errorf("cannot mount %s (%w), and there is no %s (package fuse3) on the PATH %s", dir, err, helper, os.Getenv("PATH"))
	}
	return dir, nil
}

// Passthrough reports whether the kernel reads logs straight from their files.
func (m *Mount) Passthrough() bool { return m.fs.passthrough.Load() }

// Check reports a mount that was unmounted or aborted. It makes no request of the mount:
// a process that is killed while it waits for its own answer never ends.
func (m *Mount) Check() error {
	if m.ended.Load() || deviceOf(m.Dir) != m.device {
		return fmt.Errorf("%s was unmounted or aborted", m.Dir)
	}
	return nil
}

// Ended reports whether the kernel has let go of the view everywhere.
func (m *Mount) Ended() bool { return m.ended.Load() }

// deviceOf takes the kernel's word alone. It is 0 for a folder that is gone.
func deviceOf(dir string) uint64 {
	var stat unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, dir, unix.AT_STATX_DONT_SYNC, 0, &stat)
	return unix.Mkdev(stat.Dev_major, stat.Dev_minor)
}

// Close unmounts at once, even with files open. Those fail once the process exits.
func (m *Mount) Close() error {
	if m.Check() != nil {
		return ClearStale(m.Dir)
	}
	return detach(m.Dir)
}

// ClearStale detaches what dead daemons left mounted on dir. It asks the kernel's
// table and then statfs, because stat of a dead mount succeeds from the cache.
func ClearStale(dir string) error {
	mounts, err := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) {
		return m.Mountpoint != dir || m.FSType != fsType, false
	})
	if err != nil {
		return err
	}
	for range mounts {
		if unix.Statfs(dir, new(unix.Statfs_t)) == nil {
			return fmt.Errorf("another Spillway daemon is mounted on %s: stop it, or choose another --mount", dir)
		}
		if err := detach(dir); err != nil {
			return err
		}
	}
	return nil
}

func detach(dir string) error {
	err := unix.Unmount(dir, unix.MNT_DETACH)
	if errors.Is(err, unix.EPERM) {
		err = detachWithHelper(dir)
	}
	if err != nil {
		return fmt.Errorf("unmount %s: %w", dir, err)
	}
	return nil
}

// detachWithHelper tries again if a signal ends the helper. When systemd stops a scope, it goes on
// sending TERM to new processes until it finds no more, and so may hit the one that we start to unmount.
func detachWithHelper(dir string) error {
	for tries := 1; ; tries++ {
		output, err := exec.Command(helper, "-uz", "--", dir).CombinedOutput()
		if err == nil {
			return nil
		}
		if exit, ended := errors.AsType[*exec.ExitError](err); !ended || exit.Exited() || tries == 5 {
			return fmt.Errorf("%w: %s", err, bytes.TrimSpace(output))
		}
	}
}
