package fleet

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"spillway/store"
	"spillway/store/postgres"
)

// The steps of a stop. With the 5 s that the daemon gives to requests in flight, they stay below the 20 s that the docs promise.
const (
	stopShippingAfter = 7 * time.Second
	// lastRequestsWithin is the least time for shipping what the last requests leave, as when an ephemeral daemon ends its commands.
	lastRequestsWithin = 1500 * time.Millisecond
	lastRecordsWithin  = 2 * time.Second
	signOffWithin      = 2 * time.Second
)

// Left is what a stop had to leave undone.
type Left struct {
	// Unshipped counts the runs that have ended, and Running those that have not.
	Unshipped, Running int64
	// NotSignedOff is why the fleet has not heard of the stop, or nil.
	NotSignedOff error
}

// ShipLastRuns begins a stop, while the daemon still serves. It keeps trying for a few seconds from its first call.
// With ForgetOnStop it also waits for the commands that still run, and for a database that is out of reach.
func (m *Member) ShipLastRuns() error {
	if m.stopShippingAt.IsZero() {
		m.stopShippingAt = time.Now().Add(stopShippingAfter)
	}
	ctx, cancel := context.WithDeadline(context.Background(), m.stopShippingAt)
	defer cancel()
	for ctx.Err() == nil {
		// A command may start or end while a sync waits for an upload.
		err := errors.Join(m.Sync(ctx), m.index.Scan())
		moreToDo := m.running() > 0 || err == nil && m.hasBacklog() || mayPass(m.db.Fault())
		if tryAgain := mayPass(err) || m.ForgetOnStop && moreToDo; !tryAgain {
			return err
		}
		time.Sleep(postgres.PollEvery)
	}
	return errNoTime()
}

// Stop follows the last request. It ships for what is left of the time, and signs off.
func (m *Member) Stop() Left {
	if m.ForgetOnStop && !m.stopShippingAt.IsZero() && time.Until(m.stopShippingAt) < lastRequestsWithin {
		m.stopShippingAt = time.Now().Add(lastRequestsWithin)
	}
	notShipped := m.ShipLastRuns()
	m.endLoops()
	// A step that is overdue goes on beside the next, until Close ends its calls.
	var steps sync.WaitGroup
	within := func(limit time.Duration, step func() error) error {
		done := make(chan error, 1)
		steps.Go(func() { done <- step() })
		select {
		case err := <-done:
			return err
		case <-time.After(limit):
			return errors.New("the database took too long")
		}
	}
	notShipped = cmp.Or(within(lastRecordsWithin, m.shipLastRecords), notShipped)
	notSignedOff := within(signOffWithin, m.signOff)
	m.Close()
	steps.Wait()
	if err := m.index.Scan(); err != nil { // a command may have started or ended meanwhile
		m.Logger.Warn("cannot count the last commands", "error", err)
	}
	backlog := m.backlog()
	if backlog.Runs > 0 {
		m.Logger.Warn("stopping before all is shipped", "runs", backlog.Runs, "logs", backlog.Logs, "bytes", backlog.Bytes, "why", notShipped)
	}
	return Left{backlog.Runs, m.running(), notSignedOff}
}

// mayPass is true of a server that may only be restarting.
func mayPass(err error) bool {
	return errors.Is(err, store.ErrUnavailable) && !errors.Is(err, store.ErrMisconfigured)
}

// running leaves out a command that has ended, even if a process that it started goes on.
func (m *Member) running() int64 {
	ids := map[string]bool{}
	for _, p := range m.local.Projects() {
		for _, run := range m.local.OpenRuns(p.Name) {
			if run.Running() {
				ids[run.Name] = true
			}
		}
	}
	return int64(len(ids))
}

// shipLastRecords lets the shippers deliver the uploads that have finished. With ForgetOnStop it then ships the runs
// that are left, without their logs. Those logs stay unshipped, in case the data directory is used again after all.
func (m *Member) shipLastRecords() error {
	m.loops.Wait()
	if err := m.follow(); err != nil || !m.ForgetOnStop {
		return err
	}
	scanned := m.index.Scan()
	for _, p := range m.local.Projects() {
		for shipments := range inBatches(m.local.Shipments(p.Name)) {
			d := postgres.Delivery{Project: p.Name, Host: m.id, HostName: m.index.HostName, Shipments: shipments}
			leaveOut(&d, func(*store.Record) bool { return true })
			if err := m.deliver(d, d.Shipments); err != nil {
				return err
			}
		}
	}
	return scanned
}

// signOff marks the host as stopped or, with ForgetOnStop, takes it off the list.
// It tries again after a broken connection, which no poll is left to notice.
func (m *Member) signOff() error {
	m.signedOff.Store(true)
	for {
		err := m.tryToSignOff()
		if !mayPass(err) || m.db.Fault() != nil {
			return err
		}
		time.Sleep(postgres.PollEvery)
	}
}

func (m *Member) tryToSignOff() error {
	if m.ForgetOnStop {
		return m.db.ForgetHosts(store.Actor{Project: store.DefaultProject}, m.id)
	}
	return m.db.MarkStopped(m.id, m.backlog())
}
