package fusefs

import (
	"cmp"
	"maps"
	"slices"

	"spillway/store"
)

// noSuchName is no entry's name, because a label's "%" is always escaped.
const noSuchName = "%"

// staleness is what the kernel must forget.
type staleness struct {
	entries map[store.Path]bool
	folders map[store.Path]bool
}

// Invalidate returns once the kernel has dropped what the changes made stale. It waits for no reader's I/O.
func (m *Mount) Invalidate(changes []store.Change) {
	if len(changes) == 0 {
		return
	}
	fs := m.fs
	stale := fs.findStale(changes)
	// A notice waits for kernel locks that are held across our handlers, so none is sent under mu.
	// Each fails only if the kernel has already forgotten its subject.
	for path := range stale.entries {
		parent, name := path.Split()
		fs.server.EntryNotify(fs.folderID(parent), name)
	}
	for _, path := range parentsFirst(stale.folders) {
		// The first waits out a listing in flight, which would refill the cache after the second. It also waits out
		// the lookup of a subfolder, whose mode the kernel would discard if the subfolder's own notice overtook it.
		fs.server.EntryNotify(fs.folderID(path), noSuchName)
		fs.server.InodeNotify(fs.folderID(path), 0, 0)
	}
}

func parentsFirst(folders map[store.Path]bool) []store.Path {
	return slices.SortedFunc(maps.Keys(folders), func(a, b store.Path) int { return cmp.Compare(len(a.String()), len(b.String())) })
}

func (fs *fileSystem) findStale(changes []store.Change) staleness {
	stale := staleness{entries: map[store.Path]bool{}, folders: map[store.Path]bool{}}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.changed = fs.now()
	for _, change := range changes {
		if change.Erased != nil {
			fs.erase(change)
		}
		if fs.isShared() { // the kernel has no name of a shared mount
			continue
		}
		if change.Old != nil {
			fs.retire(change.Old, change.New, &stale)
			fs.touchFolders(change.Old.Path(), &stale)
		}
		if change.New != nil {
			fs.touchFolders(change.New.Path(), &stale)
		}
	}
	return stale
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
		if n.open != nil && old.Log == nil {
			fs.startFetch(n.open, old) // now, while the store still has the bytes; a failure is the reader's EIO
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
		if n.folder.changed = fs.changed; !fs.rootEntered {
			continue
		}
		stale.folders[path] = true
		if _, exists := fs.source.Lookup(path); !exists && path != (store.Path{}) {
			stale.entries[path] = true
		}
	}
}
