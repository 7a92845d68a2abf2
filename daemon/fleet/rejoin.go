package fleet

import (
	"errors"
	"slices"

	"github.com/google/uuid"

	"spillway/store"
)

// The database may go back to a backup, or fail over to a standby that was behind. It then lacks what the host last told it,
// and its feed ends earlier. So each new contact calls lookForRollback, findPosition and addOwnProjects, and each heartbeat shipAgainIfLost.

// lookForRollback checks that the database still has the host's last erasure, and that its feed does not end before the host's position.
// The second alone is not enough: the feed's numbers follow the clock, so one new change puts its end beyond every position.
func (m *Member) lookForRollback(serial int64) error {
	membership := m.local.Membership()
	if membership.LastErasure != uuid.Nil {
		found, err := m.db.HasErasure(membership.LastErasure)
		if err != nil {
			return err
		}
		if !found {
			m.noteRollback()
			membership.LastErasure = uuid.Nil // so that this is said once
			return m.local.SetMembership(membership)
		}
	}
	if serial < max(m.follower.position, membership.Position) {
		m.noteRollback()
	}
	return nil
}

// findPosition returns the number in the feed from which to go on. The host's row went back with the rest, so its position
// is one that still holds, unless a heartbeat has just replaced it with one beyond the feed's serial.
func (m *Member) findPosition(serial int64) (int64, error) {
	position, listed, err := m.db.PositionOf(m.id)
	if err == nil && !listed {
		position, err = m.firstPosition()
	}
	membership := m.local.Membership()
	if err == nil && membership.Position > serial { // or each later contact would take it for another rollback
		membership.Position = min(position, serial)
		err = m.local.SetMembership(membership)
	}
	return min(position, membership.Position), err
}

// addOwnProjects gives the host's runs somewhere to go.
func (m *Member) addOwnProjects() error {
	theirs, err := m.db.Projects()
	if err != nil {
		return err
	}
	for _, own := range m.local.Projects() {
		if slices.ContainsFunc(theirs, func(p store.ProjectStatus) bool { return p.Name == own.Name }) {
			continue
		}
		if err := m.db.AddProject(store.Actor{Project: own.Name}, own.Project); err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return nil
}

// shipAgainIfLost offers every run once more if the database has fewer of the host's deliveries than it made. Offering one twice does no harm.
func (m *Member) shipAgainIfLost(deliveries int64) error {
	made := m.local.Membership().Deliveries
	if deliveries >= made {
		return nil
	}
	if deliveries > 0 { // with none, the host may only have been taken off the list
		m.noteRollback()
	}
	if err := m.local.MarkAllUnshipped(); err != nil {
		return err
	}
	return m.db.SetDeliveries(m.id, made) // the host's count never falls, so that any other backup also has fewer
}

// noteRollback tells the operator, since only they can repeat what else was lost.
func (m *Member) noteRollback() {
	m.Logger.Error("the database has gone back to an earlier state: repeat the erasures and revocations made since")
	m.rollbacks.Add(1)
}

// Rollbacks counts the signs, since the daemon started, that the database has gone back.
func (m *Member) Rollbacks() int64 { return m.rollbacks.Load() }
