package store

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/google/uuid"
)

// Shipping is where a run or a log stands in a fleet. It is zero on a host that is in none.
type Shipping struct {
	// Unshipped is set in the host's own store, until the fleet's database has the record.
	Unshipped bool `json:"unshipped,omitempty"`
	// FleetStart is the run's start by the database's clock, as near as the host knew that then. A later change of the host's own clock does not move it.
	FleetStart Instant `json:"fleet_start,omitzero"`
	// Remote is set in a record that was read from that database.
	Remote *Remote `json:"-"`
}

// Remote is what a fleet's database knows of a run or a log, besides its record.
type Remote struct {
	// Shipped is by the database's clock.
	Shipped time.Time
	// A log has its Run, and a run its Logs.
	Run  *Record
	Logs []*Record
	// Object is nil for a log that is only on the host that wrote it.
	Object *Object
	// Damaged is set if the last host to read the object found it changed.
	Damaged bool
}

// Object is a log's copy in the fleet's bucket.
type Object struct {
	ID uuid.UUID
	// Parts counts the pieces that it is stored in.
	Parts int
	Key   []byte
}

func (r *Record) shipping() Shipping {
	switch {
	case r.Run != nil:
		return r.Run.Shipping
	case r.Log != nil:
		return r.Log.Shipping
	}
	return Shipping{}
}

// Remote is nil unless the record is a run or a log from a fleet's database.
func (r *Record) Remote() *Remote { return r.shipping().Remote }

// Unshipped reports whether the record is a run or a log that the host's fleet does not have yet.
func (r *Record) Unshipped() bool { return r.shipping().Unshipped }

// DateForErasure is what an erasure's time is compared with. In a fleet it is by the database's clock.
func (r *Record) DateForErasure() Instant {
	if remote := r.Remote(); remote != nil {
		return InstantOf(remote.Shipped)
	}
	return cmp.Or(r.shipping().FleetStart, r.Created)
}

// WithShipping returns a copy of a run's record or a log's.
func (r *Record) WithShipping(shipping Shipping) *Record {
	changed := *r
	if r.Run != nil {
		changed.Run = new(*r.Run)
		changed.Run.Shipping = shipping
	} else {
		changed.Log = new(*r.Log)
		changed.Log.Shipping = shipping
	}
	return &changed
}

func (r *Record) awaitsShipping() bool { return r.Unshipped() && !r.Running() }

// shipmentKey keeps a run's logs next to it.
func shipmentKey(r *Record) sortKey {
	if r.Run != nil {
		return runKey(r)
	}
	return sortKey{r.Log.Order, r.Log.Run, r.Name}
}

// Shipment is a finished run, and some of its finished logs.
type Shipment struct {
	Run  *Record
	Logs []*Record
}

// Records returns the run, and then the logs.
func (s Shipment) Records() []*Record { return append([]*Record{s.Run}, s.Logs...) }

// Bytes is the size of the logs.
func (s Shipment) Bytes() (total int64) {
	for _, log := range s.Logs {
		total += log.Bytes
	}
	return total
}

// Shipments yields each finished run that is unshipped, or has finished logs that are, oldest first.
func (s *Store) Shipments(project string) iter.Seq[Shipment] {
	p := s.projectOrEmpty(project)
	return func(yield func(Shipment) bool) {
		var last *Record
		for r := range ascending(p.unshipped) {
			run := p.runOf(r)
			if run == nil || run == last || run.Running() {
				continue
			}
			last = run
			if !yield(Shipment{run, slices.DeleteFunc(p.logsOf(run), func(log *Record) bool { return !log.awaitsShipping() })}) {
				return
			}
		}
	}
}

// MarkShipped notes that the fleet has some of a project's runs and logs, or needs none of them. Whatever
// the host's clock said, they began before they were shipped, so any erasure that takes their rows covers them too.
func (s *Store) MarkShipped(project string, records []*Record, shipped Instant) error {
	return s.mark(project, records, func(r *Record) Shipping { return Shipping{FleetStart: min(r.DateForErasure(), shipped)} })
}

// MarkUnshipped has a log shipped once more.
func (s *Store) MarkUnshipped(log *Record) error { return s.mark(log.Project, []*Record{log}, toShip) }

// MarkAllUnshipped is for a host that joins a fleet, or gets a bucket.
func (s *Store) MarkAllUnshipped() error { return s.markAll(toShip) }

// toShip leaves out a log in a spill_dir, which is never shipped.
func toShip(r *Record) Shipping {
	return Shipping{Unshipped: r.Log == nil || !r.Log.External(), FleetStart: r.shipping().FleetStart}
}

// DateAllByFleetTime sets every FleetStart afresh, by what the host now knows of the clocks.
func (s *Store) DateAllByFleetTime() error {
	return s.markAll(func(r *Record) Shipping {
		return Shipping{Unshipped: r.Unshipped(), FleetStart: InstantOf(s.opts.FleetTime(r.Created.Time()))}
	})
}

// LeaveFleet makes the runs and logs the host's own again, with no FleetStart. If it is cut short, the host is still a member.
func (s *Store) LeaveFleet() error {
	if err := s.markAll(func(r *Record) Shipping { return Shipping{Unshipped: r.Unshipped()} }); err != nil {
		return err
	}
	return s.write(func(b *batch) error {
		b.setMembership(Membership{})
		b.edits = append(b.edits, newGap(time.Time{})) // the store has heard of none of the fleet's revocations
		return nil
	})
}

func (s *Store) markAll(shipping func(*Record) Shipping) error {
	for name, p := range s.current().projects {
		if err := s.mark(name, slices.AppendSeq(slices.Collect(ascending(p.logs)), ascending(p.runs)), shipping); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) mark(project string, records []*Record, shipping func(*Record) Shipping) error {
	for some := range slices.Chunk(records, editsPerTxn) {
		err := s.write(func(b *batch) error {
			p, err := b.edit(project)
			if err != nil {
				return err
			}
			for _, r := range some {
				if old, found := p.latest(r); found && old.Version == r.Version && old.shipping() != shipping(old) {
					b.save(p, old, old.WithShipping(shipping(old)))
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
