// Package fusefs shows one project as a read-only file system, SUBJECT/KIND/NAME.
//
// It speaks go-fuse's raw API, because the store already is the tree: all that
// is kept here is what the kernel has looked up. The kernel caches everything
// for an hour, and Invalidate tells it what changed.
package fusefs

import (
	"hash/maphash"
	"iter"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"spillway/store"
)

// Source is what a mount shows. None of its methods may wait for a commit.
type Source interface {
	Lookup(store.Path) (store.Entry, bool)
	List(folder store.Path, after uint64) iter.Seq[store.Entry]
	Content(artifact *store.Record) ([]byte, error)
	OpenLog(log *store.Record) (*os.File, error)
}

// fileSystem embeds go-fuse's defaults, which answer ENOSYS. No write reaches
// them: the mount is read-only, so the kernel answers EROFS itself.
type fileSystem struct {
	fuse.RawFileSystem

	source      Source
	server      *fuse.Server
	now         func() time.Time
	owner       fuse.Owner
	readable    uint32 // mode bits
	seed        maphash.Seed
	passthrough atomic.Bool

	// mu guards the nodes. A handler reads the source under it too, so Invalidate
	// finds every node that was made from a state older than its changes.
	mu      sync.Mutex
	nodes   map[uint64]*node
	changed time.Time
}

var _ fuse.RawFileSystem = (*fileSystem)(nil)

func newFileSystem(source Source, opts Options) *fileSystem {
	fs := &fileSystem{
		RawFileSystem: fuse.NewDefaultRawFileSystem(),
		source:        source,
		now:           opts.Now,
		owner:         fuse.Owner{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid())},
		readable:      0o400,
		seed:          maphash.MakeSeed(),
		changed:       opts.Now(),
	}
	if opts.Group != nil {
		fs.owner.Gid, fs.readable = uint32(*opts.Group), 0o440
	}
	fs.nodes = map[uint64]*node{fuse.FUSE_ROOT_ID: {folder: &folder{changed: fs.changed}}}
	return fs
}

// Init runs before the first request.
func (fs *fileSystem) Init(server *fuse.Server) {
	fs.server = server
	fs.passthrough.Store(fs.probePassthrough())
}

func (fs *fileSystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	*out = fuse.StatfsOut{Bsize: 4096, Frsize: 4096, NameLen: 255}
	return fuse.OK
}
