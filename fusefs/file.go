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
	// content is nil until it is read or replaced: most opens are served from the kernel's cache.
	content []byte
	log     *os.File
	// backingID is nonzero if the kernel reads log itself. It accepts only one for an inode.
	backingID int32
}

func (fs *fileSystem) Open(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	n := fs.nodes[in.NodeId]
	if n == nil || n.record == nil || n.erased || n.record.Expired(fs.now()) {
		return fuse.ENOENT
	}
	if n.open == nil {
		opened, err := fs.open(n)
		if err != nil {
			return errno(err)
		}
		n.open = opened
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

func (fs *fileSystem) open(n *node) (*openFile, error) {
	if n.record.Log != nil {
		return fs.openLog(n.record)
	}
	opened := &openFile{}
	if n.retired { // the kernel looked it up just before it was replaced
		return opened, fs.fill(opened, n.record)
	}
	return opened, nil
}

// fill fetches an open artifact's bytes, unless it has them.
func (fs *fileSystem) fill(f *openFile, r *store.Record) (err error) {
	if f.content == nil && f.log == nil {
		f.content, err = fs.source.Content(r)
	}
	return err
}

func (fs *fileSystem) Read(_ <-chan struct{}, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	n := fs.nodes[in.NodeId]
	switch {
	case n == nil || n.open == nil || n.erased || fs.fill(n.open, n.record) != nil:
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
		fs.close(n.open)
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
