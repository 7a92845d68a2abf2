package fleet

import (
	"context"
	"errors"
	"time"

	"spillway/store/postgres"
)

const sweepEvery = 10 * time.Second

// keepSweeping deletes the objects that this host has made garbage. At its start, and when it has the turn, it also applies the fleet's limits.
func (m *Member) keepSweeping(ctx context.Context) {
	faults := faultLog{logger: m.Logger, failed: "cannot sweep the fleet; will try again", mended: "sweeping again"}
	ticks := time.Tick(sweepEvery)
	for mustSweep := true; ctx.Err() == nil; {
		var err error
		if m.joined.Load() && m.db.Fault() == nil {
			if mustSweep {
				err = m.db.Sweep()
			}
			err = errors.Join(err, m.collect(ctx, m.db.ClaimGarbage))
			faults.note(ctx, err)
		}
		mustSweep = m.awaitChores(ctx, ticks, err != nil)
	}
}

// awaitChores returns when there is garbage, or the host has the turn to sweep. One whose last try failed lets others go first.
func (m *Member) awaitChores(ctx context.Context, ticks <-chan time.Time, failed bool) (hasTurn bool) {
	after := sweepEvery * 9 / 10
	if failed {
		after += sweepEvery
	}
	for !hasTurn {
		select {
		case <-ctx.Done():
			return false
		case <-m.hasGarbage:
			return false
		case <-ticks:
			m.cache.trim()
			hasTurn, _ = m.db.TakeTurnToSweep(after) // the polls log an outage
		}
	}
	return true
}

// collect deletes the objects that claim returns, until there are no more.
func (m *Member) collect(ctx context.Context, claim func() (postgres.Garbage, error)) error {
	if err := m.bucket.checkIsFleets(m.db); err != nil || m.bucket == nil {
		return err
	}
	for ctx.Err() == nil {
		garbage, err := claim()
		if err != nil || len(garbage.Objects) == 0 {
			return err
		}
		if err := m.bucket.note(m.bucket.Delete(ctx, garbage.Objects)); err != nil {
			return err
		}
		if err := m.db.Collected(garbage); err != nil {
			return err
		}
	}
	return ctx.Err()
}
