package fusefs

import (
	"errors"
	"iter"

	"github.com/hanwen/go-fuse/v2/fuse"

	"spillway/store"
)

// SharedSource is a project that other hosts write too. Its methods may take any time, and delay only the reader who needs them.
type SharedSource interface {
	Files
	// Find returns store.ErrNotFound if nothing is at the path.
	Find(store.Path) (store.Entry, error)
	Entries(folder store.Path) iter.Seq2[store.Entry, error]
}

// sharedFileSystem lets the kernel cache the bytes of each version, but no name: every lookup and every listing asks the source.
// So it is never stale, whichever host wrote, and it needs no notice that would wait for a lookup which waits for the network.
type sharedFileSystem struct {
	*fileSystem
	source SharedSource
	// listings holds the open folders, by handle. mu guards the map; the kernel makes one request at a time of each.
	listings   map[uint64]*listing
	lastHandle uint64
}

var _ fuse.RawFileSystem = (*sharedFileSystem)(nil)

func (fs *fileSystem) isShared() bool { return fs.source == nil }

func (fs *sharedFileSystem) pathOf(folder uint64) (path store.Path, ok bool) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if n := fs.nodes[folder]; n != nil && n.folder != nil {
		return n.folder.path, true
	}
	return path, false
}

func (fs *sharedFileSystem) Lookup(_ <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	parent, ok := fs.pathOf(in.NodeId)
	if !ok {
		return fuse.ENOENT
	}
	entry, err := fs.source.Find(parent.Child(name))
	if errors.Is(err, store.ErrNotFound) {
		return fuse.ENOENT
	} else if err != nil {
		return errno(err)
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.remember(entry, out)
	out.SetEntryTimeout(0)
	return fuse.OK
}

// Open fetches an artifact's bytes at once, since the source keeps no version that has been replaced.
func (fs *sharedFileSystem) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if status := fs.fileSystem.Open(cancel, in, out); !status.Ok() {
		return status
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if n := fs.nodes[in.NodeId]; n.record.IsArtifact() {
		if _, err := fs.content(n); err != nil {
			fs.release(in.NodeId, n)
			return errno(err)
		}
	}
	return fuse.OK
}

// listing is one reader's way through a folder. An entry's offset is its number, from 1.
type listing struct {
	next func() (store.Entry, error, bool)
	stop func()
	// held has the entries after offset that were already read from the source. The kernel asks again for those that its caller had no room for.
	held   []fuse.DirEntry
	offset uint64
	// failure ends the listing after the held entries.
	failure error
}

func (fs *sharedFileSystem) OpenDir(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.countListings(in.NodeId, 1)
	fs.lastHandle++
	out.Fh, fs.listings[fs.lastHandle] = fs.lastHandle, &listing{stop: func() {}}
	return fuse.OK
}

func (fs *sharedFileSystem) ReleaseDir(in *fuse.ReleaseIn) {
	fs.mu.Lock()
	l := fs.listings[in.Fh]
	delete(fs.listings, in.Fh)
	fs.countListings(in.NodeId, -1)
	fs.mu.Unlock()
	if l != nil {
		l.stop()
	}
}

func (fs *sharedFileSystem) countListings(folder uint64, change int) {
	if n := fs.nodes[folder]; n != nil && n.folder != nil {
		n.folder.listings += change
	}
}

func (fs *sharedFileSystem) ReadDir(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	path, ok := fs.pathOf(in.NodeId)
	fs.mu.Lock()
	l := fs.listings[in.Fh]
	fs.mu.Unlock()
	if !ok || l == nil {
		return fuse.ENOTDIR
	}
	if l.next == nil || in.Offset == 0 || in.Offset < l.offset {
		l.stop()
		*l = listing{held: fs.dots(path)}
		l.next, l.stop = iter.Pull2(fs.source.Entries(path))
	}
	for l.offset < in.Offset && fs.reach(l, 0) {
		l.held, l.offset = l.held[1:], l.offset+1
	}
	for i := 0; fs.reach(l, i); i++ {
		l.held[i].Off = l.offset + uint64(i) + 1
		if !out.AddDirEntry(l.held[i]) {
			break
		}
	}
	if len(l.held) == 0 && l.failure != nil {
		return errno(l.failure)
	}
	return fuse.OK
}

// reach reads one more entry if that is needed to hold the nth, and reports whether it is held.
func (fs *sharedFileSystem) reach(l *listing, nth int) bool {
	if nth == len(l.held) && l.failure == nil {
		entry, err, more := l.next()
		l.failure = err
		if more && err == nil {
			l.held = append(l.held, fs.dirEntry(entry))
		}
	}
	return nth < len(l.held)
}
