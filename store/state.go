package store

import (
	"bytes"
	"cmp"
	"hash/maphash"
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
	// settled closes once OnChange has heard of this state.
	settled chan struct{}
}

// current waits until the mounts agree with the state that it returns, so that
// what a caller reads here is never newer than what it then reads there.
func (s *Store) current() *state {
	st := s.state.Load()
	<-st.settled
	return st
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
	// lost holds the records that damage has made unreadable, by ref.
	lost map[string]doom

	byID      *index // artifacts and logs: class, id
	byKind    *index // artifacts: kind, id
	bySubject *index // artifacts and logs: subject, kind, id
	byName    *index // artifacts: name, subject, id
	byExpiry  *index // artifacts: expiry, id
	byStart   *index // logs: start, id
	running   *index // logs being written: id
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
		byID:    ordered(func(a, b *Record) int { return class(a) - class(b) }),
		byKind:  ordered(func(a, b *Record) int { return cmp.Compare(a.Kind, b.Kind) }),
		bySubject: ordered(func(a, b *Record) int {
			return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Kind, b.Kind))
		}),
		byName:   ordered(func(a, b *Record) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Subject, b.Subject)) }),
		byExpiry: ordered(func(a, b *Record) int { return a.Expires.Compare(b.Expires) }),
		byStart:  ordered(func(a, b *Record) int { return a.Created.Compare(b.Created) }),
		running:  ordered(func(_, _ *Record) int { return 0 }),
		paths:    btree.NewG(degree, place.less),
		seed:     maphash.MakeSeed(),
	}
}

func compareIDs(a, b *Record) int { return bytes.Compare(a.ID[:], b.ID[:]) }

func class(r *Record) int {
	if r.Kind == KindLog {
		return logClass
	}
	return artifactClass
}

func (p *project) indexes() []**index {
	return []**index{&p.byID, &p.byKind, &p.bySubject, &p.byName, &p.byExpiry, &p.byStart, &p.running}
}

func (p *project) clone() *project {
	c := *p
	for _, tree := range c.indexes() {
		*tree = (*tree).Clone()
	}
	c.paths = p.paths.Clone()
	c.lost = maps.Clone(p.lost)
	return &c
}

func (p *project) indexesOf(r *Record) []*index {
	switch {
	case r.Running():
		return []*index{p.byID, p.bySubject, p.byStart, p.running}
	case r.Log != nil:
		return []*index{p.byID, p.bySubject, p.byStart}
	}
	return []*index{p.byID, p.bySubject, p.byKind, p.byName, p.byExpiry}
}

func (p *project) add(r *Record) {
	for _, tree := range p.indexesOf(r) {
		tree.ReplaceOrInsert(r)
	}
	p.usage.count(r, +1)
	p.show(r)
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
}

func (p *project) remove(r *Record) {
	for _, tree := range p.indexesOf(r) {
		tree.Delete(r)
	}
	p.usage.count(r, -1)
	p.hide(r)
}

// artifact finds an artifact, expired or not.
func (p *project) artifact(id uuid.UUID) (*Record, bool) { return p.byID.Get(&Record{ID: id}) }

// latest finds the current version of a record.
func (p *project) latest(r *Record) (*Record, bool) { return p.byID.Get(r) }
