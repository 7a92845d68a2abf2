package bench

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"spillway/integration/rig"
)

// barest is the least that a FUSE server can do: one thread that answers from constants. Its folder has files
// named by number, which all hold a page. What grep -r takes there is the kernel's cost, under which no daemon can go.
type barest struct {
	files int
	// spins keeps a core busy asking for the next request. noOpen tells the kernel to send no open or release.
	spins, noOpen bool
}

// The requests that it answers, from the kernel's fuse.h.
const (
	opLookup, opForget, opGetattr, opOpen, opRead, opRelease = 1, 2, 3, 14, 15, 18
	opInit, opOpendir, opReaddir, opReleasedir               = 26, 27, 28, 29
	opBatchForget                                            = 42
	inHeaderSize, outHeaderSize, firstFile, forEver          = 40, 16, 2, 1 << 20
)

func (s barest) mount(b *testing.B, dir string) {
	flags := unix.O_RDWR | unix.O_CLOEXEC
	if s.spins {
		flags |= unix.O_NONBLOCK
	}
	fd, err := unix.Open("/dev/fuse", flags, 0)
	rig.Check(b, err)
	rig.Check(b, unix.Mount("barest", dir, "fuse", unix.MS_RDONLY, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0", fd)))
	b.Cleanup(func() { rig.Check(b, unix.Unmount(dir, unix.MNT_DETACH)) })
	go func() {
		runtime.LockOSThread()
		defer unix.Close(fd)
		for request, reply := make([]byte, 1<<20), make([]byte, 1<<20); ; {
			if _, err := unix.Read(fd, request); errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
				continue
			} else if err != nil {
				return
			}
			op, node := binary.NativeEndian.Uint32(request[4:]), binary.NativeEndian.Uint64(request[16:])
			if op == opForget || op == opBatchForget {
				continue
			}
			text, errno := s.answer(reply[:outHeaderSize], op, node, request[inHeaderSize:])
			binary.NativeEndian.PutUint32(text, uint32(len(text)))
			binary.NativeEndian.PutUint32(text[4:], uint32(-int32(errno)))
			copy(text[8:outHeaderSize], request[8:])
			_, _ = unix.Write(fd, text)
		}
	}()
}

func (s barest) answer(reply []byte, op uint32, node uint64, request []byte) ([]byte, unix.Errno) {
	with := func(body any) ([]byte, unix.Errno) {
		reply, _ = binary.Append(reply, binary.NativeEndian, body)
		return reply, 0
	}
	attributes := func(node uint64) fuse.Attr {
		if node < firstFile {
			return fuse.Attr{Ino: node, Mode: unix.S_IFDIR | 0o500, Nlink: 1}
		}
		return fuse.Attr{Ino: node, Mode: unix.S_IFREG | 0o400, Nlink: 1, Size: uint64(len(page()))}
	}
	switch op {
	case opOpen:
		if s.noOpen {
			return reply, unix.ENOSYS
		}
		reply = binary.NativeEndian.AppendUint64(reply, 0)
		return binary.NativeEndian.AppendUint64(reply, fuse.FOPEN_KEEP_CACHE|fuse.FOPEN_NOFLUSH), 0
	case opRelease, opReleasedir:
		return reply, 0
	case opInit:
		return with(fuse.InitOut{Major: 7, Minor: 31, MaxReadAhead: 1 << 17, MaxWrite: 1 << 17, MaxBackground: 64})
	case opLookup:
		name, _, _ := strings.Cut(string(request[:32]), "\x00")
		n, _ := strconv.ParseUint(name, 10, 64)
		return with(fuse.EntryOut{NodeId: n + firstFile, EntryValid: forEver, AttrValid: forEver, Attr: attributes(n + firstFile)})
	case opGetattr:
		return with(fuse.AttrOut{AttrValid: forEver, Attr: attributes(node)})
	case opOpendir:
		return with(fuse.OpenOut{OpenFlags: fuse.FOPEN_CACHE_DIR | fuse.FOPEN_KEEP_CACHE})
	case opRead:
		return append(reply, page()...), 0
	case opReaddir:
		const perReply = 100
		from := binary.NativeEndian.Uint64(request[8:])
		for n := from; n < min(from+perReply, uint64(s.files)); n++ {
			reply, _ = with(struct {
				Inode, Next    uint64
				NameSize, Type uint32
				Name           [8]byte
			}{n + firstFile, n + 1, 8, unix.DT_REG, [8]byte(fmt.Appendf(nil, "%08d", n))})
		}
		return reply, 0
	}
	return reply, unix.ENOSYS
}

// BenchmarkGrepTreeFloor is BenchmarkGrepTree with barest in place of the daemon.
func BenchmarkGrepTreeFloor(b *testing.B) {
	rig.NeedRoot(b)
	files := 10_000 * *scale
	for _, c := range []struct {
		name   string
		server barest
	}{{"waiting", barest{files, false, false}}, {"spinning", barest{files, true, false}}, {"no-open", barest{files, false, true}}} {
		b.Run(c.name, func(b *testing.B) {
			box := rig.New(b)
			dir := b.TempDir()
			c.server.mount(b, dir)
			box.Shell("cp -r " + dir + " copy; chmod -R u+w copy; sync")
			if copied, _ := os.ReadDir(box.Path("work", "copy")); len(copied) != files {
				b.Fatalf("it shows %d files", len(copied))
			}
			compare(b, 9, grepTree(b, box, "copy"), grepTree(b, box, dir))
		})
	}
}

func grepTree(b *testing.B, box *rig.Box, dir string) func() time.Duration {
	return running(b, func() *exec.Cmd { return box.Program("sh", "-c", `grep -r needle "$0"; test $? = 1`, dir) })
}
