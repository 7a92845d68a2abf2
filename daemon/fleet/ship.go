package fleet

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"spillway/store"
	"spillway/store/postgres"
)

const (
	// gatherFor lets the runs of a busy host share their transactions.
	gatherFor  = 100 * time.Millisecond
	retryEvery = time.Second
)

// shipper ships either the runs that have logs or those that have none, so that a slow upload holds up no small run.
type shipper struct {
	withLogs bool
	hasRuns  signal
	syncs    requests
	// fault is why the last round failed.
	fault atomic.Pointer[error]
}

func newShipper(withLogs bool) *shipper {
	return &shipper{withLogs: withLogs, hasRuns: make(signal, 1), syncs: make(requests)}
}

func (m *Member) wakeShippers() {
	for _, s := range m.shippers {
		s.hasRuns.send()
	}
}

func (m *Member) keepShipping(ctx context.Context, s *shipper) {
	faults := faultLog{logger: m.Logger, failed: "cannot ship; will try again", mended: "shipping again"}
	retry := time.After(0)
	// The last daemon may have been killed during an upload.
	mayHaveCutUploads := true
	for {
		var waiter chan error
		select {
		case <-ctx.Done():
			return
		case <-retry:
		case <-s.hasRuns:
			time.Sleep(gatherFor)
		case waiter = <-s.syncs:
		}
		err := m.shipRound(ctx, s, mayHaveCutUploads)
		s.fault.Store(&err)
		if m.db.Fault() == nil { // the polls log an outage
			faults.note(ctx, err)
		}
		if waiter != nil {
			waiter <- err
		}
		mayHaveCutUploads = err != nil
		retry = nil
		if err != nil {
			retry = time.After(retryEvery)
		}
	}
}

// Sync returns once every run that has finished is shipped, or a try at that has failed.
func (m *Member) Sync(ctx context.Context) error {
	if err := m.index.Scan(); err != nil {
		return err
	}
	if m.db.Fault() == nil {
		if err := m.heartbeats.await(ctx); err != nil { // which finds out if the database has lost anything
			return err
		}
	}
	if !m.hasBacklog() {
		return nil
	}
	if err := m.db.Fault(); err != nil {
		return err
	}
	// A run whose logs go meanwhile changes to the other shipper, so that one is last.
	for _, s := range m.shippers {
		if err := s.syncs.await(ctx); err != nil {
			return err
		}
	}
	return nil
}

// shipRound goes on after a failure, since the next runs may not need what has failed. It returns the first.
func (m *Member) shipRound(ctx context.Context, s *shipper, abandonUploads bool) (failure error) {
	if err := m.follow(); err != nil {
		return err
	}
	if abandonUploads && s.withLogs && m.bucket != nil {
		if err := m.db.AbandonUploads(m.id); err != nil {
			return err
		}
		m.hasGarbage.send()
	}
	uploads := uploader{db: m.db, bucket: m.bucket, index: m.index}
	for _, p := range m.local.Projects() {
		for offered := range inBatches(s.own(m.local.Shipments(p.Name))) {
			d := postgres.Delivery{Project: p.Name, Host: m.id, HostName: m.index.HostName, Shipments: offered}
			heldBack := uploads.prepare(ctx, &d)
			err := errors.Join(heldBack, m.deliver(d, offered))
			if failure == nil {
				failure = err
			}
			if err := errors.Join(m.db.Fault(), ctx.Err()); err != nil {
				return err
			}
			if uploads.serverFailed {
				return failure
			}
		}
	}
	return failure
}

// own picks the shipments that are this shipper's.
func (s *shipper) own(all iter.Seq[store.Shipment]) iter.Seq[store.Shipment] {
	return func(yield func(store.Shipment) bool) {
		for shipment := range all {
			if hasLogs := len(shipment.Logs) > 0; hasLogs != s.withLogs {
				continue
			}
			if !yield(shipment) {
				return
			}
		}
	}
}

// inBatches gathers shipments for one transaction each.
func inBatches(all iter.Seq[store.Shipment]) iter.Seq[[]store.Shipment] {
	const mostRuns, mostBytes = 64, 32 << 20
	return func(yield func([]store.Shipment) bool) {
		var batch []store.Shipment
		var bytes int64
		for s := range all {
			if len(batch) == mostRuns || len(batch) > 0 && bytes+s.Bytes() > mostBytes {
				if !yield(batch) {
					return
				}
				batch, bytes = nil, 0
			}
			batch, bytes = append(batch, s), bytes+s.Bytes()
		}
		if len(batch) > 0 {
			yield(batch)
		}
	}
}

// deliver commits a delivery, and marks its runs as shipped with all the logs that they had in offered, also those that are never to be sent.
func (m *Member) deliver(d postgres.Delivery, offered []store.Shipment) error {
	if len(d.Shipments) == 0 {
		return nil
	}
	m.following.Lock()
	defer m.following.Unlock()
	membership := m.local.Membership()
	membership.Deliveries++
	d.Number = membership.Deliveries
	standings, shipped, err := m.db.Deliver(d)
	if err != nil {
		return err
	}
	if len(d.Objects) > 0 && len(standings) > 0 { // a log may have been erased during its upload
		m.hasGarbage.send()
	}
	if err := m.local.SetMembership(membership); err != nil {
		return err
	}
	if err := m.removeRefused(d.Project, standings); err != nil {
		return err
	}
	delivered := map[*store.Record]bool{}
	for _, s := range d.Shipments {
		delivered[s.Run] = true
	}
	var records []*store.Record
	for _, s := range offered {
		if delivered[s.Run] {
			records = append(records, s.Records()...)
		}
	}
	return m.local.MarkShipped(d.Project, records, shipped)
}

// removeRefused removes what was erased or deleted before the host heard of it. The caller holds following.
func (m *Member) removeRefused(project string, standings postgres.Standings) error {
	erased := store.Selector{Sources: map[uuid.UUID]bool{}}
	for r, standing := range standings {
		switch standing {
		case postgres.Erased:
			erased.Sources[r.Source] = true
		case postgres.Deleted:
			if err := m.forgetLog(project, r.Name); err != nil {
				return err
			}
		case postgres.Clashing:
			m.Logger.Warn("the fleet has another run with this id, so this one stays on this host", "name", r.Name)
		}
	}
	if len(erased.Sources) == 0 {
		return nil
	}
	// The feed comes first, so that the erasure's receipt counts these. It lacks only those from before the host joined.
	if err := m.catchUp(); err != nil {
		return err
	}
	_, _, err := m.index.Erase(store.Actor{Project: project}, erased)
	return err
}

// shipAgain replaces the damaged objects of logs whose files are whole here, as far as the host knows.
func (m *Member) shipAgain(damaged []postgres.LogName) (err error) {
	for _, log := range damaged {
		if own, missing := m.local.Log(log.Project, log.Name); missing == nil && !m.index.IsDamaged(own) {
			err = errors.Join(err, m.local.MarkUnshipped(own))
		}
	}
	return err
}

func (m *Member) hasBacklog() bool {
	for _, p := range m.local.Projects() {
		for range m.local.Shipments(p.Name) {
			return true
		}
	}
	return false
}

// backlog counts what the host has yet to ship.
func (m *Member) backlog() (b postgres.Backlog) {
	for _, p := range m.local.Projects() {
		for s := range m.local.Shipments(p.Name) {
			b.Runs++
			b.Logs += int64(len(s.Logs))
			b.Bytes += s.Bytes()
		}
	}
	return b
}
