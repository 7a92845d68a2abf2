package fleet

import (
	"context"
	"time"

	"github.com/google/uuid"

	"spillway/store"
	"spillway/store/postgres"
)

// confirmWithin is how long a receipt waits for hosts that seem to be running.
const confirmWithin = 5 * time.Second

// Receipt is that of an erasure across the fleet.
type Receipt struct {
	store.Erasure
	// Paths names this host's files that could not be removed, and ResidualHosts some of the hosts that have any.
	Paths, ResidualHosts []string
	// Unconfirmed counts the hosts that may still hold copies, and Names has some of them.
	Unconfirmed int
	Names       []string
}

// Erase removes the selected rows and their objects, and waits for the hosts to remove their own copies.
// Once the rows are gone the rest follows by itself, whatever becomes of this call.
func (engine Engine) Erase(ctx context.Context, by store.Actor, sel store.Selector) (Receipt, error) {
	m := engine.member
	p, err := m.db.Project(by.Project)
	if err != nil {
		return Receipt{}, err
	}
	e, deleted, err := m.db.Erase(by, sel)
	if err != nil {
		return Receipt{}, err
	}
	deadline := time.Now().Add(confirmWithin)
	if err := m.follow(); err != nil {
		return Receipt{}, err
	}
	// An object that will not go counts as residual, and a sweep tries again.
	bucketWorks := m.collect(ctx, func() (postgres.Garbage, error) { return m.db.ClaimErased(by.Project) }) == nil
	for {
		progress, err := m.db.Progress(e, p.LogLifetime())
		if err != nil {
			return Receipt{}, err
		}
		// Another host may be deleting some of the objects just now.
		awaited := progress.Awaited > 0 || progress.Objects > 0 && bucketWorks
		if !awaited || time.Now().After(deadline) {
			progress.Residual.Logs += progress.Objects
			receipt := store.Erasure{ID: e.ID, Completed: time.Now().UTC(), Deleted: deleted.Plus(progress.Deleted), Residual: progress.Residual}
			return Receipt{receipt, m.filesLeftBy(e.ID), progress.ResidualHosts, progress.Unconfirmed, progress.Names}, nil
		}
		time.Sleep(postgres.PollEvery / 5)
	}
}

// applyErasure removes this host's own copies, whichever host was asked. The caller holds following.
func (m *Member) applyErasure(e postgres.Erasure) error {
	rows, err := m.eraseRunsOfOwnLogs(e)
	if err != nil {
		return err
	}
	applied, left, err := m.index.Erase(store.Actor{Project: e.Project}, e.Selector())
	if err != nil {
		return err
	}
	if len(left) > 0 {
		storeFor(&m.filesLeft, e.ID, &left, time.Minute)
	}
	if report := (postgres.Report{Deleted: applied.OnlyHere.Plus(rows), Residual: applied.Residual}); report != (postgres.Report{}) {
		if err := m.db.Report(e.ID, m.id, report); err != nil {
			return err
		}
	}
	membership := m.local.Membership()
	membership.Position, membership.LastErasure = e.Serial, e.ID
	return m.local.SetMembership(membership)
}

// eraseRunsOfOwnLogs is for an erasure by the sources of logs that only this host has, such as those in a spill_dir.
// A run goes with its last log, but the database could not tell which runs those logs belong to.
func (m *Member) eraseRunsOfOwnLogs(e postgres.Erasure) (deleted store.Counts, err error) {
	if len(e.Sources) == 0 {
		return deleted, nil
	}
	sel, runs := e.Selector(), store.Selector{Sources: map[uuid.UUID]bool{}}
	for _, own := range m.local.Selected(e.Project, sel) {
		if own.Run == nil || sel.Matches(own) {
			continue
		}
		shipped, err := m.db.Run(e.Project, own.Run.ID)
		if err != nil {
			return deleted, err
		}
		if shipped != nil && len(shipped.Remote().Logs) == 0 {
			runs.Sources[own.Source] = true
		}
	}
	if len(runs.Sources) > 0 {
		_, deleted, err = m.db.Erase(store.Actor{Project: e.Project}, runs)
	}
	return deleted, err
}

// filesLeftBy returns the paths of this host's files that a recent erasure could not remove.
func (m *Member) filesLeftBy(erasure uuid.UUID) []string {
	if paths, found := m.filesLeft.Load(erasure); found {
		return *paths.(*[]string)
	}
	return nil
}
