package store

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"
)

// place orders a project's paths by the hashes of their three parts. A hash is
// also its entry's position in a listing, so a reader resumes in the right place
// whatever was written meanwhile.
type place struct {
	hashes [3]uint64
	record *Record
}

func (a place) less(b place) bool { return slices.Compare(a.hashes[:], b.hashes[:]) < 0 }

// FirstPosition is the lowest position in a listing. Those below it are free for "." and "..".
const FirstPosition = 3

// parts returns the path's names, from the subject down.
func (p Path) parts() []string {
	parts := []string{p.Subject, string(p.Kind), p.Name}
	if depth := slices.Index(parts, ""); depth >= 0 {
		return parts[:depth]
	}
	return parts
}

func (p *project) placeOf(path Path) place {
	var at place
	for i, part := range path.parts() {
		at.hashes[i] = maphash.String(p.seed, part)>>2 + FirstPosition // a positive off_t
	}
	return at
}

// show gives r its path. It shares one only with an artifact that had expired when r took it.
func (p *project) show(r *Record) {
	if !r.hasPath() {
		return
	}
	at := p.placeOf(r.Path())
	if holder, taken := p.paths.Get(at); taken && holder.record.Expires > r.Expires {
		return
	}
	at.record = r
	p.paths.ReplaceOrInsert(at)
}

func (r *Record) hasPath() bool { return r.Run == nil && (r.Log == nil || !r.Log.External()) }

// showAll is show for a project that shows nothing yet.
func (p *project) showAll(records []*Record) {
	places := make([]place, 0, len(records))
	for _, r := range records {
		if r.hasPath() {
			places = append(places, place{p.placeOf(r.Path()).hashes, r})
		}
	}
	slices.SortFunc(places, func(a, b place) int {
		if order := slices.Compare(a.hashes[:], b.hashes[:]); order != 0 {
			return order
		}
		return cmp.Compare(b.record.Expires, a.record.Expires)
	})
	places = slices.CompactFunc(places, func(a, b place) bool { return a.hashes == b.hashes })
	p.paths = treeOfSorted(place.less, len(places), func(i int) place { return places[i] })
}

func (p *project) hide(r *Record) {
	at := p.placeOf(r.Path())
	if holder, _ := p.paths.Get(at); holder.record == r {
		p.paths.Delete(at)
	}
}

// Tree is one project as folders and files. It never waits for a commit, so OnChange may wait for its callers.
type Tree struct {
	store   *Store
	project string
}

// Entry is a file in a Tree, or a folder if Record is nil.
type Entry struct {
	Path     Path
	Record   *Record
	Position uint64
}

// Tree returns the view of a project, which is empty until the project exists.
func (s *Store) Tree(project string) Tree { return Tree{s, project} }

// Lookup finds a file, or a folder that holds one.
func (t Tree) Lookup(path Path) (Entry, bool) {
	folder, _ := path.Split()
	p := t.store.state.Load().projects[t.project]
	if p == nil || path == (Path{}) {
		return Entry{}, false
	}
	position := p.placeOf(path).hashes[len(folder.parts())]
	entry, ok := t.first(p, folder, position, position)
	return entry, ok && entry.Path == path
}

// List yields a folder's entries after a position. It leaves out logs still
// being written, so that a recursive grep cannot feed on its own output.
func (t Tree) List(folder Path, after uint64) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		p := t.store.state.Load().projects[t.project]
		for p != nil {
			entry, ok := t.first(p, folder, after+1, ^uint64(0))
			if !ok || (entry.Record == nil || !entry.Record.Running()) && !yield(entry) {
				return
			}
			after = entry.Position
		}
	}
}

// first finds the folder's first entry between two positions, inclusive.
func (t Tree) first(p *project, folder Path, from, to uint64) (entry Entry, ok bool) {
	now := t.store.now()
	depth := len(folder.parts())
	start := p.placeOf(folder)
	start.hashes[depth] = from
	p.paths.AscendGreaterOrEqual(start, func(at place) bool {
		if !slices.Equal(at.hashes[:depth], start.hashes[:depth]) || at.hashes[depth] > to {
			return false
		}
		if at.record.Expired(now) {
			return true
		}
		entry, ok = Entry{Path: folder.Child(at.record.Path().parts()[depth]), Position: at.hashes[depth]}, true
		if entry.Path.Name != "" {
			entry.Record = at.record
		}
		return false
	})
	return entry, ok
}

// Content returns the bytes of one version of an artifact; see Store.Content.
func (t Tree) Content(r *Record) ([]byte, error) { return t.store.Content(r) }
