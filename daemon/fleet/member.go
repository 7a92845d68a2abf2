// Package fleet makes a daemon one host of many. Artifacts, projects and credentials are then only in the database.
// Runs still enter the host's own store first, so that no command waits for the network, and are shipped from there (ship.go).
// The host follows the database's feed of changes, to keep its settings and to remove its copies of what is gone (follow.go).
package fleet

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"spillway/daemon/home"
	"spillway/daemon/runs"
	"spillway/store"
	"spillway/store/postgres"
)

// Config connects a Member to its surroundings.
type Config struct {
	Settings home.Fleet
	Home     home.Dir
	// ForgetOnStop says that Home goes when the daemon stops.
	ForgetOnStop bool
	Version      string
	Logger       *slog.Logger
	// OnRemoved is as for postgres.Open.
	OnRemoved func(project string, cause store.Cause, count int)
}

// Member is a host's part in its fleet.
type Member struct {
	Config
	db *postgres.DB
	// bucket is nil if the host was given none.
	bucket *checkedBucket
	local  *store.Store
	index  *runs.Index
	id     uuid.UUID
	cache  *logCache
	hot    hotArtifacts

	lastPoll atomic.Pointer[postgres.PollResult]
	// following is held while the host applies the feed, and from the delivery of a
	// shipment until it is marked. So an erasure finds each run either shipped or unshipped.
	following sync.Mutex
	follower  follower
	joined    atomic.Bool
	// refusal is why the host cannot join, if it learnt that only after its start.
	refusal atomic.Pointer[error]
	// filesLeft keeps, for their receipts, the paths that recent erasures could not remove.
	filesLeft sync.Map

	polled, hasGarbage signal
	heartbeats         requests
	shippers           []*shipper
	lost, rollbacks    atomic.Int64

	loops                sync.WaitGroup
	endLoops, endFetches context.CancelFunc
	// fetches is the context of every fetch. None is tied to one caller, since others may be waiting for its bytes too.
	fetches        context.Context
	stopShippingAt time.Time
	// signedOff ends the heartbeats, which would list the host as running again.
	signedOff atomic.Bool
}

var _ runs.Fleet = (*Member)(nil)

// New checks the settings, and does not connect.
func New(config Config) (m *Member, err error) {
	m = &Member{
		Config: config, shippers: []*shipper{newShipper(true), newShipper(false)},
		polled: make(signal, 1), hasGarbage: make(signal, 1), heartbeats: make(requests),
	}
	m.fetches, m.endFetches = context.WithCancel(context.Background())
	m.cache = newLogCache(string(config.Home), m.roomOnDisk)
	m.db, m.bucket, err = openServers(config.Settings, func(project string, cause store.Cause, count int) {
		config.OnRemoved(project, cause, count)
		m.hasGarbage.send()
	})
	return m, err
}

// Start catches up with the fleet, and keeps in step with it until Stop. It fails on settings that a
// server turns down, but not on a server that is out of reach. Nothing of the store may be served before it returns.
func (m *Member) Start(ctx context.Context, local *store.Store, index *runs.Index) error {
	m.local, m.index = local, index
	membership := local.Membership()
	if membership.Host == uuid.Nil {
		membership.Host = uuid.New()
		if err := local.SetMembership(membership); err != nil {
			return err
		}
	}
	m.id = membership.Host
	m.db.Resume(membership)
	// The runs from while no daemon ran are dated by what was known of the clocks then. A restart of the machine may have changed that.
	_ = index.Scan() // if it fails, later scans take them
	if err := m.firstContact(ctx); err != nil {
		return err
	}
	ctx, m.endLoops = context.WithCancel(context.WithoutCancel(ctx))
	for _, loop := range []func(context.Context){m.keepPolling, m.keepFollowing, m.keepSweeping} {
		m.loops.Go(func() { loop(ctx) })
	}
	for _, s := range m.shippers {
		m.loops.Go(func() { m.keepShipping(ctx, s) })
	}
	return nil
}

// firstContact outlasts a request to stop by a few seconds, since that stop still has runs to ship. Only a migration takes longer.
func (m *Member) firstContact(untilStop context.Context) error {
	const grace = 5 * time.Second
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(untilStop))
	defer cancel(nil)
	defer context.AfterFunc(untilStop, func() {
		time.AfterFunc(grace, func() { cancel(errors.New("stopped during a migration of the database, before any run was shipped")) })
	})()
	bucketFault := make(chan error, 1)
	go func() { bucketFault <- m.bucket.check(ctx) }()
	err := m.poll(ctx)
	if fault := <-bucketFault; errors.Is(fault, store.ErrMisconfigured) && !errors.Is(err, store.ErrMisconfigured) {
		return fault
	}
	if err == nil {
		if err := m.settleBucket(ctx); errors.Is(err, store.ErrMisconfigured) {
			return err
		}
		err = m.follow()
	}
	if !errors.Is(err, store.ErrUnavailable) || errors.Is(err, store.ErrMisconfigured) {
		return err
	}
	if m.local.Membership().Fleet == uuid.Nil && m.holdsItsOwn() {
		return errors.Join(err, errors.New("this host has artifacts or credentials of its own, and cannot join before the database has answered"))
	}
	return nil
}

// settleBucket makes the host's bucket the fleet's, if that has none yet. If it is slow, the first upload does that.
func (m *Member) settleBucket(ctx context.Context) error {
	if m.bucket == nil {
		return m.bucket.checkIsFleets(m.db)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return m.bucket.readyToWrite(ctx, m.db)
}

func (m *Member) poll(ctx context.Context) error {
	result, err := m.db.Poll(ctx, m.id)
	if err == nil {
		m.lastPoll.Store(&result)
		m.polled.send()
	}
	return err
}

func (m *Member) keepPolling(ctx context.Context) {
	faults := faultLog{logger: m.Logger, failed: "out of contact with the fleet", mended: "back in contact with the fleet"}
	faults.note(ctx, m.db.Fault())
	for ticks := time.Tick(postgres.PollEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			faults.note(ctx, m.poll(ctx))
		}
	}
}

// Changed hears of each commit in the host's own store. It may not call the store, nor do any I/O.
func (m *Member) Changed(changes []store.Change) {
	for _, c := range changes {
		switch {
		case c.Erased != nil:
			c.CutOffs.Go(func() {
				m.cache.erase(func(log *store.Record) bool { return log.Project == c.Project && c.Erased(log) })
			})
		case c.New != nil && c.New.Unshipped() && !c.New.Running():
			m.wakeShippers()
		case c.Cause != "" && c.Old.Unshipped():
			m.lost.Add(1)
		}
	}
}

// Close lets go of the servers and of the cached logs. It may be called twice.
func (m *Member) Close() {
	m.db.Close()
	m.bucket.close()
	m.cache.expire(0)
}
