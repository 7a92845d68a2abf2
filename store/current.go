package store

import "sync/atomic"

// announcement is OnChange hearing of one commit's changes to a project. Until it is done a mount may still show the
// project as it was. A read of what changed waits for it, so that the socket is never newer than the mount.
type announcement struct {
	done chan struct{}
	// before is the project as it was, or nil if it is new. It is cleared at the end, to free its memory.
	before atomic.Pointer[project]
}

func newAnnouncement(before *project) *announcement {
	a := &announcement{done: make(chan struct{})}
	a.before.Store(before)
	return a
}

func (a *announcement) end() {
	close(a.done)
	a.before.Store(nil)
}

func (a *announcement) ended() bool { return isClosed(a.done) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// current returns the state once the mounts agree with all of it.
func (s *Store) current() *state {
	st := s.state.Load()
	for _, a := range st.announcing {
		<-a.done
	}
	return st
}

// currentProject returns a project once the mounts agree with it.
func (s *Store) currentProject(name string) (*project, error) {
	st := s.state.Load()
	if a := st.announcing[name]; a != nil {
		<-a.done
	}
	return st.project(name)
}

// projectToFind is currentProject for the read of one record. It waits only if the commit has changed what find returns.
func (s *Store) projectToFind(name string, find func(*project) *Record) (*project, error) {
	st := s.state.Load()
	p, err := st.project(name)
	if a := st.announcing[name]; err == nil && a != nil && !a.ended() {
		if before := a.before.Load(); before == nil || find(before) != find(p) {
			<-a.done
		}
	}
	return p, err
}
