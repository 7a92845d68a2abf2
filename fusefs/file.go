package fusefs

import (
	"errors"
	"os"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"spillway/store"
)

// openFile is shared by all of a node's descriptors. It holds an artifact's
// bytes or a log's file, so they outlast an update or an eviction.
type openFile struct {
	handles int
	content []byte
	log     *os.File
	// backingID is nonzero if the kernel reads log itself. It accepts only one for an inode.
	backingID int32
}

func (fs *fileSystem) Open(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	n := fs.nodes[in.NodeId]
	if n == nil || n.record == nil || n.record.Expired(fs.now()) {
		return fuse.ENOENT
	}
	if n.open == nil {
		// Loading may wait for the disk, so others go on meanwhile.
		record := n.record
		fs.mu.Unlock()
		loaded, err := fs.load(record)
		fs.mu.Lock()
		if err != nil {
			return errno(err)
		}
		if n.open == nil && !n.erased {
			n.open = loaded
		} else {
			fs.unload(loaded)
		}
	}
	if n.erased {
		return fuse.ENOENT
	}
	n.open.handles++
	out.OpenFlags = fuse.FOPEN_NOFLUSH
	switch {
	case n.open.backingID != 0:
		out.OpenFlags |= fuse.FOPEN_PASSTHROUGH
		out.BackingID = n.open.backingID
	case n.record.Running():
		out.OpenFlags |= fuse.FOPEN_DIRECT_IO
	default:
		out.OpenFlags |= fuse.FOPEN_KEEP_CACHE
	}
	return fuse.OK
}

func (fs *fileSystem) load(r *store.Record) (*openFile, error) {
	if r.Log != nil {
		return fs.loadLog(r)
	}
	content, err := fs.source.Content(r)
	return &openFile{content: content}, err
}

func (fs *fileSystem) Read(_ <-chan struct{}, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	n := fs.nodes[in.NodeId]
	switch {
	case n == nil || n.open == nil || n.erased:
		return nil, fuse.EIO
	case n.open.log != nil:
		return fuse.ReadResultFd(n.open.log.Fd(), int64(in.Offset), len(buffer)), fuse.OK
	}
	rest := n.open.content[min(in.Offset, uint64(len(n.open.content))):]
	return fuse.ReadResultData(rest[:min(len(rest), len(buffer))]), fuse.OK
}

func (fs *fileSystem) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	n := fs.nodes[in.NodeId]
	if n == nil || n.open == nil {
		return
	}
	if n.open.handles--; n.open.handles == 0 {
		fs.unload(n.open)
		n.open = nil
		fs.dropIfUnused(in.NodeId, n)
	}
}

// errno is the one place where an error becomes a status.
func errno(err error) fuse.Status {
	switch {
	case errors.Is(err, store.ErrNotFound):
		return fuse.Status(syscall.ESTALE) // the kernel looks the path up again
	case errors.Is(err, os.ErrNotExist):
		return fuse.ENOENT
	}
	return fuse.EIO
}
