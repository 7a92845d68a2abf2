package store

import (
	"errors"
	"time"

	"spillway/spill/history"
)

// Sweep removes expired artifacts, and logs and runs past their project's age.
func (s *Store) Sweep() error {
	var err error
	for name := range s.state.Load().projects {
		err = errors.Join(err, s.removeInBulk(name, func(b *batch, p *project) {
			b.dropAll(p, p.expired(b.now), Swept)
			b.evictRuns(p, b.now.Add(-p.LogLifetime()))
		}))
	}
	return errors.Join(err, s.retryRemovals())
}

// Due reports whether an artifact has expired that no sweep has removed. It is cheap enough to poll.
func (s *Store) Due() bool {
	for _, p := range s.state.Load().projects {
		if r, ok := p.byExpiry.Min(); ok && r.Expired(s.now()) {
			return true
		}
	}
	return false
}

func (p *project) expired(now time.Time) (records []*Record) {
	for r := range ascending(p.byExpiry) {
		if !r.Expired(now) {
			break
		}
		records = append(records, r)
	}
	return append(records, p.evictLogs(0, now.Add(-p.LogLifetime()), "")...)
}

// writeAndEvict is write for a change that may take a project over its total of logs. It then holds the project
// to that, but spares the logs of the run keep, whose pointers are about to be printed.
func (s *Store) writeAndEvict(name, keep string, stage func(*batch, *project) error) error {
	overTotal := func(p *project) []*Record { return p.evictLogs(p.usage.LogBytes-p.Logs.MaxBytes, time.Time{}, keep) }
	evict := func(b *batch, p *project, logs []*Record) {
		b.dropAll(p, logs, Evicted)
		b.evictRuns(p, time.Time{})
	}
	var many bool
	err := s.write(func(b *batch) error {
		p, err := b.edit(name)
		if err != nil {
			return err
		}
		if err := stage(b, p); err != nil {
			return err
		}
		logs := overTotal(p)
		if many = len(logs) > maxInlineDrops; !many {
			evict(b, p, logs)
		}
		return nil
	})
	if err == nil && many {
		if err := s.removeInBulk(name, func(b *batch, p *project) { evict(b, p, overTotal(p)) }); err != nil {
			s.opts.Logger.Warn("cannot finish an eviction; will try again", "error", err)
		}
	}
	return err
}

func (p *project) evictLogs(excess int64, cutoff time.Time, keep string) []*Record {
	return history.Eviction[*Record]{
		Excess: excess, Size: func(r *Record) int64 { return r.Bytes },
		Cutoff: cutoff, Ended: func(r *Record) time.Time { return r.Updated.Time() },
		Removable: func(r *Record) bool { return !r.Running() && !r.Log.External() && r.Log.Run != keep },
	}.Pick(ascending(p.logs))
}

// evictRuns holds the runs without a log to their number, and to the cutoff unless that is zero.
// Like their saving, this is not audited: there would be an entry for every command.
func (b *batch) evictRuns(p *project, cutoff time.Time) {
	for _, r := range (history.Eviction[*Record]{
		Excess: int64(p.logless.Len() - history.MaxRunsWithoutLogs), Size: func(*Record) int64 { return 1 },
		Cutoff: cutoff, Ended: func(r *Record) time.Time { return r.Updated.Time() },
		Removable: func(*Record) bool { return true },
	}).Pick(ascending(p.logless)) {
		b.drop(p, r, false)
	}
}

// dropAll stages a removal that the daemon decided on, and counts it in the audit trail.
func (b *batch) dropAll(p *project, records []*Record, cause Cause) {
	for _, r := range records {
		b.drop(p, r, false).Cause = cause
	}
	if len(records) > 0 {
		b.audit(Actor{Project: p.Name}, string(cause), int64(len(records)))
	}
}
