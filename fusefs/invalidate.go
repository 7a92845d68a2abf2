package fusefs

import (
	"errors"

	"spillway/store"
)

// noSuchName is no entry's name, because a label's "%" is always escaped.
const noSuchName = "%"

// staleness is what the kernel must forget.
type staleness struct {
	entries map[store.Path]bool
	folders map[store.Path]bool
	inodes  []uint64
}

// Invalidate returns once the kernel has dropped what the changes made stale.
func (m *Mount) Invalidate(changes []store.Change) error {
	fs := m.fs
	stale, err := fs.findStale(changes)
	// A notice waits for kernel locks that are held across our handlers, so none is sent under mu.
	// Each fails only if the kernel has already forgotten its subject.
	for path := range stale.entries {
		parent, name := path.Split()
		fs.server.EntryNotify(fs.folderID(parent), name)
	}
	for path := range stale.folders {
		// The first waits out a listing in flight, which would refill the cache after the second.
		fs.server.EntryNotify(fs.folderID(path), noSuchName)
		fs.server.InodeNotify(fs.folderID(path), 0, 0)
	}
	for _, id := range stale.inodes {
		fs.server.InodeNotify(id, 0, 0)
	}
	return err
}

// Abandon drops the cached bytes of open files, which no later daemon's erasure could reach.
func (m *Mount) Abandon() {
	var open []uint64
	m.fs.mu.Lock()
	for id, n := range m.fs.nodes {
		if n.open != nil {
			n.erased, open = true, append(open, id)
		}
	}
	m.fs.mu.Unlock()
	for _, id := range open {
		m.fs.server.InodeNotify(id, 0, 0)
	}
}

func (fs *fileSystem) findStale(changes []store.Change) (stale staleness, err error) {
	stale = staleness{entries: map[store.Path]bool{}, folders: map[store.Path]bool{}}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.changed = fs.now()
	for _, change := range changes {
		if change.Erased != nil {
			err = errors.Join(err, fs.erase(change.Erased, &stale))
		}
		if change.Old != nil {
			fs.retire(change.Old, change.New, &stale)
			fs.touchFolders(change.Old.Path(), &stale)
		}
		if change.New != nil {
			fs.touchFolders(change.New.Path(), &stale)
		}
	}
	return stale, err
}

// retire unlinks a replaced version. A log keeps its inode as it finishes.
func (fs *fileSystem) retire(old, next *store.Record, stale *staleness) {
	n := fs.nodes[fileID(old)]
	switch {
	case n == nil:
	case next != nil && next.Version == old.Version:
		n.record = next
	default:
		stale.entries[old.Path()], n.retired = true, true
		if n.open != nil {
			_ = fs.fill(n.open, old) // now, while the store still has them; a failure is the reader's EIO
		}
	}
}

// touchFolders marks the folders above a file, any of which may have come or gone with it.
func (fs *fileSystem) touchFolders(path store.Path, stale *staleness) {
	for path != (store.Path{}) {
		path, _ = path.Split()
		n := fs.nodes[fs.folderID(path)]
		if n == nil || stale.folders[path] {
			continue
		}
		n.folder.changed = fs.changed
		stale.folders[path] = true
		if _, exists := fs.source.Lookup(path); !exists && path != (store.Path{}) {
			stale.entries[path] = true
		}
	}
}

func (fs *fileSystem) erase(selected func(*store.Record) bool, stale *staleness) (err error) {
	for id, n := range fs.nodes {
		if n.record == nil || !selected(n.record) {
			continue
		}
		// The same commit may have stored something new for the subject, after the erasure.
		if e, ok := fs.source.Lookup(n.record.Path()); ok && fs.idOf(e) == id {
			continue
		}
		n.erased = true
		stale.inodes = append(stale.inodes, id)
		if n.open != nil {
			err = errors.Join(err, n.open.cutOff())
		}
	}
	return err
}
