package fusefs

import (
	"encoding/binary"
	"hash/maphash"
	"os"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"spillway/store"
)

const cacheFor = time.Hour

// node is an inode that the kernel knows: a folder, or one version of a record.
type node struct {
	lookups uint64
	folder  *folder
	record  *store.Record
	open    *openFile // nil while nobody has it open
	// lastStat is what the last GetAttr found of a running log.
	lastStat os.FileInfo
	// retired is set once the version is no longer at its path, and erased once nobody may read it.
	retired, erased bool
}

type folder struct {
	path    store.Path
	changed time.Time
	// listings counts the descriptors that are open on it in a shared mount.
	listings int
}

// fileID gives each version its own inode, so that cached pages never mix two of them.
func fileID(r *store.Record) uint64 {
	return binary.BigEndian.Uint64(r.Version[:]) ^ binary.LittleEndian.Uint64(r.Version[8:])
}

func (fs *fileSystem) folderID(path store.Path) uint64 {
	if path == (store.Path{}) {
		return fuse.FUSE_ROOT_ID
	}
	return maphash.Comparable(fs.seed, path)
}

func (fs *fileSystem) idOf(e store.Entry) uint64 {
	if e.Record != nil {
		return fileID(e.Record)
	}
	return fs.folderID(e.Path)
}

func (fs *fileSystem) Lookup(_ <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.rootEntered = true
	parent := fs.nodes[in.NodeId]
	if parent == nil || parent.folder == nil {
		return fuse.ENOENT
	}
	// The kernel caches no miss, so a new file needs no notice to open.
	entry, ok := fs.source.Lookup(parent.folder.path.Child(name))
	if !ok {
		return fuse.ENOENT
	}
	fs.remember(entry, out)
	return fuse.OK
}

// remember counts one lookup of an entry and describes it to the kernel.
func (fs *fileSystem) remember(e store.Entry, out *fuse.EntryOut) {
	id := fs.idOf(e)
	n := fs.nodes[id]
	if n == nil {
		n = &node{}
		if e.Record == nil {
			n.folder = &folder{path: e.Path, changed: fs.changed}
		}
		fs.nodes[id] = n
	}
	n.record = e.Record
	n.lookups++
	out.NodeId = id
	out.SetAttrTimeout(fs.describe(id, n, &out.Attr))
	out.SetEntryTimeout(cacheFor)
	if r := e.Record; r != nil && r.Expires != 0 {
		// The kernel rounds a timeout up to its next tick.
		const tick = 20 * time.Millisecond
		out.SetEntryTimeout(max(0, min(cacheFor, r.Expires.Time().Sub(fs.now())-tick)))
	}
}

func (fs *fileSystem) Forget(id, lookups uint64) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if n := fs.nodes[id]; n != nil && id != fuse.FUSE_ROOT_ID {
		n.lookups -= lookups
		fs.dropIfUnused(id, n)
	}
}

func (fs *fileSystem) dropIfUnused(id uint64, n *node) {
	if n.lookups == 0 && n.open == nil {
		delete(fs.nodes, id)
	}
}

func (fs *fileSystem) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	n := fs.nodes[in.NodeId]
	if n == nil {
		return fuse.ENOENT
	}
	if n.record != nil && n.record.Running() {
		fs.statLog(n)
	}
	out.SetTimeout(fs.describe(in.NodeId, n, &out.Attr))
	return fuse.OK
}

// describe fills in a node's attributes and says how long they hold. It does not ask a running log's file, because the kernel
// locks the folder during a lookup, and Invalidate needs that lock. Since they hold for no time, a stat then calls GetAttr.
func (fs *fileSystem) describe(id uint64, n *node, attr *fuse.Attr) time.Duration {
	// A link count of 1 tells find(1) that it cannot count a folder's subfolders.
	*attr = fuse.Attr{Ino: id, Nlink: 1, Owner: fs.owner, Blksize: 128 << 10}
	if n.folder != nil {
		attr.Mode = syscall.S_IFDIR | fs.readable | fs.readable>>2
		// Another host may have changed it just now. But tar complains of a folder whose times move while it has it open.
		if fs.isShared() && n.folder.listings == 0 {
			n.folder.changed = fs.now()
		}
		attr.SetTimes(&n.folder.changed, &n.folder.changed, &n.folder.changed)
		if !fs.rootEntered {
			return 0
		}
		return cacheFor
	}
	size, modified, holds := n.record.Bytes, n.record.Updated.Time(), cacheFor
	if n.record.Running() {
		size, modified, holds = 0, n.record.Created.Time(), 0
		if n.lastStat != nil {
			size, modified = n.lastStat.Size(), n.lastStat.ModTime()
		}
	}
	attr.Mode = syscall.S_IFREG | fs.readable
	attr.Size, attr.Blocks = uint64(size), uint64(size+511)/512
	attr.SetTimes(&modified, &modified, &modified)
	return holds
}
