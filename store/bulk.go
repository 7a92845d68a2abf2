package store

import (
	"maps"
	"sync"
	"time"
)

// maxInlineDrops is the most logs that a write evicts on the committer. Taking each out of the indexes costs microseconds.
const maxInlineDrops = 128

// reservations holds the projects that a bulk removal is working on. Other writes to those wait, off the committer.
type reservations struct {
	byProject sync.Map // of notYetError
}

func (r *reservations) check(project string) error {
	if reserved, ok := r.byProject.Load(project); ok {
		return reserved.(notYetError)
	}
	return nil
}

func (r *reservations) reserve(project string) (release func()) {
	reserved := make(notYetError)
	r.byProject.Store(project, reserved)
	return func() {
		r.byProject.Delete(project)
		close(reserved)
	}
}

// removeInBulk is write for a removal of any size, which is still one commit. The work that grows with the size is done
// on the caller's goroutine: stage runs against a private copy of the project, and OnChange is called from here too.
// stage may only drop records and add rows.
func (s *Store) removeInBulk(name string, stage func(*batch, *project)) error {
	rm, err := s.commitInBulk(name, stage)
	if rm == nil {
		return err
	}
	return s.finishOwn(rm)
}

// commitInBulk returns the removal that it committed, if there was anything to remove.
func (s *Store) commitInBulk(name string, stage func(*batch, *project)) (*removal, error) {
	var private *project
	var now time.Time
	release := func() {}
	defer func() { release() }()
	err := s.write(func(b *batch) error {
		p, err := b.project(name)
		if err != nil {
			return err
		}
		if err := s.reserved.check(name); err != nil {
			return err
		}
		private, now, release = p.clone(), b.now, s.reserved.reserve(name)
		return nil
	})
	if err != nil {
		return nil, err
	}

	staged := &batch{store: s, now: now, pendingDeletes: map[string]pendingDelete{}}
	stage(staged, private)
	rm := staged.journalDrops()
	if len(staged.edits) == 0 {
		return nil, nil
	}

	announced := newAnnouncement(s.state.Load().projects[name])
	defer announced.end()
	err = s.write(func(b *batch) error {
		b.projects[name], b.announcing[name] = private, announced
		b.edits, b.removals = append(b.edits, staged.edits...), append(b.removals, staged.removals...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.opts.OnChange(staged.changes)
	return rm, nil
}

// stillAnnouncing returns the announcements that the next state must take over: those of bulk removals, which outlast their commits.
func (st *state) stillAnnouncing() map[string]*announcement {
	open := map[string]*announcement{}
	maps.Copy(open, st.announcing)
	maps.DeleteFunc(open, func(_ string, a *announcement) bool { return a.ended() })
	return open
}
