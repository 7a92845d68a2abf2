package fleet

import (
	"context"
	"errors"
	"time"

	"spillway/store"
	"spillway/store/postgres"
)

// Together these leave the daemon time to stop in the 15 s that `spillway stop` gives it.
const (
	stopShippingAfter = 7 * time.Second
	signOffWithin     = 2 * time.Second
)

// Left counts the runs that a stop had to leave: those that have ended, and those that have not.
type Left struct{ Unshipped, Running int64 }

// Stop ships what it can in a few seconds. With forGood the data directory is about to
// be removed, so it also waits for the commands that still run, and takes the host off the list.
func (m *Member) Stop(forGood bool) Left {
	err := m.shipLastRuns(forGood)
	if backlog := m.backlog(); backlog.Runs > 0 {
		m.Logger.Warn("stopping before all is shipped", "runs", backlog.Runs, "logs", backlog.Logs, "bytes", backlog.Bytes, "why", err)
	}
	m.stop()
	signedOff := make(chan struct{})
	go func() {
		defer close(signedOff)
		m.loops.Wait()
		if err := m.signOff(forGood); err != nil {
			m.Logger.Warn("cannot tell the fleet of this stop, so the host will count as silent", "error", err)
		}
	}()
	select {
	case <-signedOff:
	case <-time.After(signOffWithin):
	}
	m.Close() // which ends any call that a loop is still in
	<-signedOff
	if err := m.index.Scan(); err != nil { // a command may have started or ended during the sign-off
		m.Logger.Warn("cannot count the last commands", "error", err)
	}
	return Left{m.backlog().Runs, m.running()}
}

// shipLastRuns returns why its last try failed.
func (m *Member) shipLastRuns(forGood bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), stopShippingAfter)
	defer cancel()
	for {
		// Nothing else scans during a stop, and a command may start or end while a sync waits for an upload.
		err := errors.Join(m.Sync(ctx), m.index.Scan())
		moreToCome := forGood && err == nil && (m.running() > 0 || m.hasBacklog())
		if tryAgain := mayPass(err) || moreToCome; !tryAgain || ctx.Err() != nil {
			return err
		}
		time.Sleep(postgres.PollEvery)
	}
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

func (m *Member) signOff(forGood bool) error {
	err := m.follow()
	if forGood {
		if err == nil {
			err = m.shipRecordsAlone()
		}
		return errors.Join(err, m.db.ForgetHosts(store.Actor{Project: store.DefaultProject}, m.id))
	}
	if err != nil {
		return err
	}
	m.following.Lock()
	defer m.following.Unlock()
	return m.heartbeat(true)
}

// shipRecordsAlone gives the fleet's history the runs whose logs the bucket did not take in time.
// Those logs stay unshipped, in case the data directory is used again after all.
func (m *Member) shipRecordsAlone() error {
	for _, p := range m.local.Projects() {
		for shipments := range inBatches(m.local.Shipments(p.Name)) {
			d := postgres.Delivery{Project: p.Name, Host: m.id, HostName: m.index.HostName, Shipments: shipments}
			leaveOut(&d, func(*store.Record) bool { return true })
			if err := m.deliver(d, d.Shipments); err != nil {
				return err
			}
		}
	}
	return nil
}
