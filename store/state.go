package store

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/google/btree"
	"github.com/google/uuid"
)

// state is everything but content, audit entries and spent ids, as of one commit.
// Once published it never changes: a batch works on a copy-on-write clone.
type state struct {
	projects    map[string]*project
	credentials map[digest]Credential
	// faults describes damage that belongs to no single record.
	faults []string
	// announcing holds, by project, the changes that OnChange may not have heard of yet.
	announcing map[string]*announcement
}

func (st *state) project(name string) (*project, error) {
	p, ok := st.projects[name]
	if !ok {
		return nil, NoProject(name)
	}
	return p, nil
}

type index = btree.BTreeG[*Record]

// project holds one project's indexes. They live in memory only, because their keys are private.
type project struct {
	Project
	usage Usage
	// erasures counts erasures since the start, for the exports that they overtake.
	erasures int
	// tombstones holds those of the erasures by subject.
	tombstones []tombstone
	// damaged holds the records that damage has made unreadable, by ref.
	damaged map[string]pendingDelete

	byID      *index // all: class, id
	byKind    *index // artifacts: kind, id
	bySubject *index // all: subject, kind, id
	byName    *index // artifacts: name, subject, id
	byExpiry  *index // artifacts: expiry, id
	logs      *index // logs: order of their runs, name
	runs      *index // runs: order
	logless   *index // finished runs that have no log: order
	running   *index // runs and logs that have not ended: id
	paths     *btree.BTreeG[place]
	seed      maphash.Seed
}

func newProject(settings Project) *project {
	const degree = 16
	ordered := func(compare func(a, b *Record) int) *index {
		return btree.NewG(degree, func(a, b *Record) bool {
			if order := compare(a, b); order != 0 {
				return order < 0
			}
			return compareIDs(a, b) < 0
		})
	}
	return &project{
		Project: settings,
		byID:    ordered(func(a, b *Record) int { return cmp.Compare(a.class(), b.class()) }),
		byKind:  ordered(func(a, b *Record) int { return cmp.Compare(a.Kind, b.Kind) }),
		bySubject: ordered(func(a, b *Record) int {
			return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Kind, b.Kind))
		}),
		byName:   ordered(func(a, b *Record) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Subject, b.Subject)) }),
		byExpiry: ordered(func(a, b *Record) int { return a.Expires.Compare(b.Expires) }),
		logs: ordered(func(a, b *Record) int {
			return cmp.Or(cmp.Compare(a.Log.Order, b.Log.Order), cmp.Compare(a.Log.Run, b.Log.Run), cmp.Compare(a.Name, b.Name))
		}),
		runs:    ordered(compareRuns),
		logless: ordered(compareRuns),
		running: ordered(func(_, _ *Record) int { return 0 }),
		paths:   btree.NewG(degree, place.less),
		seed:    maphash.MakeSeed(),
	}
}

func compareIDs(a, b *Record) int { return bytes.Compare(a.ID[:], b.ID[:]) }

func compareRuns(a, b *Record) int {
	return cmp.Or(cmp.Compare(a.Run.Order, b.Run.Order), cmp.Compare(a.Run.ID, b.Run.ID))
}

// ascending yields an index's records in order.
func ascending(tree *index) iter.Seq[*Record] {
	return func(yield func(*Record) bool) { tree.Ascend(yield) }
}

// newestFirst yields an index's records backwards, from the one that follows after if that is set.
func newestFirst(tree *index, after *Record) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		if after == nil {
			tree.Descend(yield)
		} else {
			tree.DescendLessOrEqual(after, func(r *Record) bool { return r.ID == after.ID || yield(r) })
		}
	}
}

func (p *project) indexes() []**index {
	return []**index{&p.byID, &p.byKind, &p.bySubject, &p.byName, &p.byExpiry, &p.logs, &p.runs, &p.logless, &p.running}
}

func (p *project) clone() *project {
	c := *p
	for _, tree := range c.indexes() {
		*tree = (*tree).Clone()
	}
	c.paths = p.paths.Clone()
	c.damaged = maps.Clone(p.damaged)
	return &c
}

func (p *project) indexesOf(r *Record) []*index {
	if r.IsArtifact() {
		return []*index{p.byID, p.bySubject, p.byKind, p.byName, p.byExpiry}
	}
	indexes := []*index{p.byID, p.bySubject, p.logs, p.running}
	if r.Run != nil {
		indexes[2] = p.runs
	}
	if r.Running() {
		return indexes
	}
	return indexes[:3]
}

func (p *project) add(r *Record) {
	for _, tree := range p.indexesOf(r) {
		tree.ReplaceOrInsert(r)
	}
	p.usage.count(r, +1)
	p.show(r)
	p.noteLogless(r)
}

// addAll is add for a start, where it is most of the wait. It fills the indexes side by side.
func (p *project) addAll(records []*Record) {
	var filling sync.WaitGroup
	for _, tree := range p.indexes() {
		filling.Go(func() {
			for _, r := range records {
				if slices.Contains(p.indexesOf(r), *tree) {
					(*tree).ReplaceOrInsert(r)
				}
			}
		})
	}
	for _, r := range records {
		p.usage.count(r, +1)
		p.show(r)
	}
	filling.Wait()
	for run := range ascending(p.runs) {
		p.noteLogless(run)
	}
}

func (p *project) remove(r *Record) {
	for _, tree := range p.indexesOf(r) {
		tree.Delete(r)
	}
	p.usage.count(r, -1)
	p.hide(r)
	p.noteLogless(r)
}

// artifact finds an artifact, expired or not.
func (p *project) artifact(id uuid.UUID) (*Record, bool) { return p.byID.Get(&Record{ID: id}) }

// latest finds the current version of a record.
func (p *project) latest(r *Record) (*Record, bool) { return p.byID.Get(r) }
