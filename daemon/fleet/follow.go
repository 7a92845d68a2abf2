package fleet

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"spillway/store"
	"spillway/store/postgres"
)

// follower is how far the host has got in the feed. Member.following guards it.
type follower struct {
	// contact is the one in which the rest was learnt.
	contact int
	// mirrored is the number up to which the host has the projects' settings, and position that up to which it has applied the erasures.
	mirrored, position int64
	// reported is what the last heartbeat said, at lastHeartbeat.
	reported      postgres.Host
	lastHeartbeat time.Time
	// mustReport makes a heartbeat due, as when the database has yet to hear of an erasure that was applied.
	mustReport bool
}

func (m *Member) keepFollowing(ctx context.Context) {
	faults := faultLog{logger: m.Logger, failed: "cannot apply the fleet's changes; will try again", mended: "the fleet's changes are applied"}
	for {
		select {
		case <-ctx.Done():
			return
		case waiter := <-m.heartbeats:
			waiter <- m.heartbeatNow()
		case <-m.polled:
			if err := m.follow(); errors.Is(err, ErrCannotJoin) {
				m.refusal.Store(&err)
			} else if m.db.Fault() == nil { // the polls log an outage
				faults.note(ctx, err)
			}
		}
	}
}

// follow does whatever the last poll calls for.
func (m *Member) follow() error {
	m.following.Lock()
	defer m.following.Unlock()
	if err := m.catchUp(); err != nil {
		return err
	}
	if m.lastPoll.Load().HasRemovals {
		return m.removeLogs()
	}
	return nil
}

// catchUp applies the feed as far as the host has heard of it. The caller holds following.
func (m *Member) catchUp() error {
	f := &m.follower
	head, err := m.db.FeedHead()
	if err != nil {
		return err
	}
	isNewContact := head.Contact != f.contact
	if isNewContact {
		if err := m.beginContact(head.Serial); err != nil {
			return err
		}
	}
	if head.Serial > f.mirrored {
		if err := m.mirrorProjects(f.mirrored); err != nil {
			return err
		}
		f.mirrored = head.Serial
	}
	if err := m.applyErasures(head.Serial); err != nil {
		return err
	}
	if isNewContact {
		f.contact = head.Contact
		m.joined.Store(true)
		m.wakeShippers()
	}
	if err := m.saveClock(); err != nil {
		return err
	}
	if !m.heartbeatIsDue() {
		return nil
	}
	return m.heartbeat()
}

func (m *Member) beginContact(serial int64) (err error) {
	if err := m.lookForRollback(serial); err != nil {
		return err
	}
	if !m.joined.Load() {
		if err := m.join(); err != nil {
			return err
		}
	}
	if err := m.addOwnProjects(); err != nil {
		return err
	}
	m.follower = follower{mustReport: true}
	m.follower.position, err = m.findPosition(serial)
	return err
}

// saveClock keeps the difference between the clocks for the runs that come while no daemon runs.
func (m *Member) saveClock() error {
	const worthSaving = 20 * time.Millisecond
	membership := m.local.Membership()
	ahead := m.db.ClockAhead()
	if (ahead - membership.ClockAhead).Abs() < worthSaving {
		return nil
	}
	membership.ClockAhead = ahead
	return m.local.SetMembership(membership)
}

// mirrorProjects gives the host's store the fleet's settings, by which it keeps its own logs even while it is cut off.
func (m *Member) mirrorProjects(after int64) error {
	projects, err := m.db.ProjectsChangedAfter(after)
	if err != nil || len(projects) == 0 {
		return err
	}
	var writes errgroup.Group // they share their commits
	writes.SetLimit(128)
	for _, p := range projects {
		writes.Go(func() error { return m.local.Mirror(p.Project) })
	}
	defer m.index.PublishLimits()
	return writes.Wait()
}

func (m *Member) applyErasures(upTo int64) error {
	for f := &m.follower; f.position < upTo; {
		erasures, err := m.db.ErasuresAfter(f.position)
		if err != nil {
			return err
		}
		if len(erasures) == 0 || erasures[0].Serial > upTo {
			f.position = upTo
		}
		for _, e := range erasures {
			if e.Serial > upTo {
				break
			}
			if err := m.applyErasure(e); err != nil {
				return err
			}
			f.position, f.mustReport = e.Serial, true
		}
	}
	return nil
}

// removeLogs removes this host's files of the logs that the fleet's limits, or someone's delete, have taken.
func (m *Member) removeLogs() error {
	removals, err := m.db.Removals(m.id)
	if err != nil || len(removals) == 0 {
		return err
	}
	var writes errgroup.Group
	writes.SetLimit(128)
	for _, r := range removals {
		writes.Go(func() error { return m.forgetLog(r.Project, r.Name) })
	}
	if err := writes.Wait(); err != nil {
		return err
	}
	return m.db.Removed(m.id, removals)
}

func (m *Member) forgetLog(project, name string) error {
	if err := m.local.ForgetLog(store.Actor{Project: project}, name); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil
}

// heartbeatIsDue is also true once a backlog that was reported is gone.
func (m *Member) heartbeatIsDue() bool {
	f := &m.follower
	if m.signedOff.Load() {
		return false
	}
	if f.mustReport || time.Since(f.lastHeartbeat) > postgres.HeartbeatEvery {
		return true
	}
	return f.reported.Unshipped.Runs > 0 && !m.hasBacklog()
}

// heartbeatNow catches up, and sends a heartbeat whether or not one is due.
func (m *Member) heartbeatNow() error {
	m.following.Lock()
	defer m.following.Unlock()
	m.follower.mustReport = true
	return m.catchUp()
}

// heartbeat tells the fleet that the host is there, and which erasures it has applied. The caller holds following.
func (m *Member) heartbeat() error {
	f := &m.follower
	host := postgres.Host{ID: m.id, Name: m.index.HostName, Version: m.Version, Position: f.position, Unshipped: m.backlog()}
	shipped, err := m.db.SaveHost(host)
	if err != nil {
		return err
	}
	if err := errors.Join(m.shipAgainIfLost(shipped.Deliveries), m.shipAgain(shipped.Damaged)); err != nil {
		return err
	}
	f.reported, f.lastHeartbeat, f.mustReport = host, time.Now(), false
	return nil
}
