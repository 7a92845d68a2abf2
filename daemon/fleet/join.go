package fleet

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"spillway/spill/history"
	"spillway/store"
	"spillway/store/postgres"
)

// ErrCannotJoin means that joining would hide or destroy something of the host's own.
var ErrCannotJoin = errors.New("cannot join the fleet")

// Refusal returns the ErrCannotJoin of a host that started while the database was out of reach.
// Its daemon must then stop, since no erasure would reach it.
func (m *Member) Refusal() error {
	if err := m.refusal.Load(); err != nil {
		return *err
	}
	return nil
}

// join takes the steps that a data directory needs once, or when it gets a bucket. It can be cut short and run again.
func (m *Member) join() error {
	membership := m.local.Membership()
	first := membership.Fleet == uuid.Nil
	if first {
		if err := m.checkNothingIsLost(); err != nil {
			return err
		}
		// Until now the host did not know how its clock differs from the database's.
		if err := m.local.DateAllByFleetTime(); err != nil {
			return err
		}
		var err error
		if membership.Position, err = m.firstPosition(); err != nil {
			return err
		}
	}
	if first || membership.Bucket != m.bucket.url() {
		if err := m.local.MarkAllUnshipped(); err != nil {
			return err
		}
		membership.Fleet, membership.Bucket = m.lastPoll.Load().Fleet, m.bucket.url()
		if err := m.local.SetMembership(membership); err != nil {
			return err
		}
	}
	return m.dropOwnCopies()
}

// dropOwnCopies leaves the host's artifacts and credentials to the fleet, where erasures and revocations reach them.
// Copies here would come back to life if the host left.
func (m *Member) dropOwnCopies() error {
	if err := m.local.DropCredentials(); err != nil {
		return err
	}
	for _, p := range m.local.Projects() {
		if p.Usage.Artifacts == 0 {
			continue
		}
		if err := m.local.DropArtifacts(p.Name); err != nil {
			return err
		}
	}
	return nil
}

// firstPosition skips the erasures from before the host's oldest run, which cannot concern it.
func (m *Member) firstPosition() (int64, error) {
	if err := m.index.Scan(); err != nil {
		return 0, err
	}
	oldest := store.InstantOf(m.db.FleetTime(time.Now()))
	for _, p := range m.local.Projects() {
		for run := range m.local.Runs(p.Name, nil) {
			oldest = min(oldest, run.DateForErasure())
		}
	}
	return m.db.SerialBefore(oldest)
}

// ownCredentials returns those that were issued before the host joined, and still work.
func (m *Member) ownCredentials(project string) []store.Credential {
	return slices.DeleteFunc(m.local.Credentials(project), func(c store.Credential) bool { return !c.Works(time.Now()) })
}

func (m *Member) holdsItsOwn() bool {
	return slices.ContainsFunc(m.local.Projects(), func(p store.ProjectStatus) bool { return p.Usage.Artifacts > 0 || len(m.ownCredentials(p.Name)) > 0 })
}

// checkNothingIsLost refuses a host whose own artifacts, credentials or runs joining would hide or destroy.
func (m *Member) checkNothingIsLost() error {
	var artifacts, credentials int
	for _, p := range m.local.Projects() {
		standings, err := m.standingsOfArtifacts(p.Name)
		if err != nil {
			return err
		}
		erasedRuns, err := m.ownRunsThatWereErased(p.Name)
		if err != nil {
			return err
		}
		if erased := slices.Concat(standings[postgres.Erased], erasedRuns); len(erased) > 0 {
			return erasedInFleet(p.Name, erased)
		}
		if clashing := slices.Concat(standings[postgres.Clashing], standings[postgres.Spent]); len(clashing) > 0 {
			return store.Refuse(ErrCannotJoin, "this host has artifacts (%d) whose ids others have had in the fleet, such as %s in project %s. "+
				"With no database set, store each again under a new id, and delete it", len(clashing), clashing[0].ID, p.Name)
		}
		theirs, err := m.db.Credentials(p.Name)
		if err != nil {
			return err
		}
		artifacts += len(standings[postgres.New])
		credentials += len(slices.DeleteFunc(m.ownCredentials(p.Name), func(own store.Credential) bool {
			return slices.ContainsFunc(theirs, func(c store.Credential) bool { return c.ID == own.ID })
		}))
	}
	if artifacts+credentials == 0 {
		return nil
	}
	return store.Refuse(ErrCannotJoin, "this host has artifacts (%d) or credentials (%d) that the fleet lacks, and joining would hide them. "+
		"To move them, run `spillway backup FILE` and `spillway stop` with no database set, and then `spillway restore FILE` with it", artifacts, credentials)
}

// erasedInFleet names no subject, since it may end up in the daemon's log.
func erasedInFleet(project string, records []*store.Record) error {
	subjects := map[string]bool{}
	for _, r := range records {
		subjects[r.Subject] = true
	}
	example := records[0].Name
	if records[0].IsArtifact() {
		example = records[0].ID.String()
	}
	return store.Refuse(ErrCannotJoin, "this host has artifacts or runs (%d) of subjects (%d) that the fleet has erased since, such as %s in project %s, and joining would destroy them. "+
		"With no database set, save what must stay, and `spillway erase` those subjects here too; or use another --data-dir",
		len(records), len(subjects), example, project)
}

// ownRunsThatWereErased looks at those from before the host was given a database. Any later one was the fleet's from its start.
func (m *Member) ownRunsThatWereErased(project string) ([]*store.Record, error) {
	var own []*store.Record
	for run := range m.local.Runs(project, nil) {
		// One that no daemon had adopted got a FleetStart as this one started, but its id still shows that it ran with no database set.
		if run.Run.FleetStart == 0 || len(run.Run.ID) == history.ShortID {
			own = append(own, run.WithShipping(store.Shipping{FleetStart: store.InstantOf(m.db.FleetTime(run.Created.Time()))}))
		}
	}
	return m.db.Erased(project, own)
}

func (m *Member) standingsOfArtifacts(project string) (map[postgres.Standing][]*store.Record, error) {
	standings := map[postgres.Standing][]*store.Record{}
	var mu sync.Mutex
	var checks errgroup.Group
	checks.SetLimit(artifactsAtOnce)
	for r := range m.local.Artifacts(project) {
		if r.Expired(time.Now()) {
			continue
		}
		checks.Go(func() error {
			standing, err := m.db.StandingOf(r)
			if errors.Is(err, store.ErrNotFound) { // the fleet has no such project
				standing, err = postgres.New, nil
			}
			mu.Lock()
			defer mu.Unlock()
			standings[standing] = append(standings[standing], r)
			return err
		})
	}
	return standings, checks.Wait()
}
