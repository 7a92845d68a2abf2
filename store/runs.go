package store

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/google/uuid"

	"spillway/spill/history"
)

// Run is a command's record, and where its side record is while it has one.
type Run struct {
	history.Run
	// TempDir holds the side record, if the project's own folder could not be written.
	TempDir string `json:"temp_dir,omitempty"`
	// Uploaded is set for a guest's run, whose side record is out of the daemon's reach.
	Uploaded bool `json:"uploaded,omitempty"`
	// Host names where it ran, in a record that came from a fleet.
	Host string `json:"host,omitempty"`
	Shipping
}

// LogState is a log as its writer last described it.
type LogState struct {
	Name  string
	Bytes int64
	// Ended is the time of the last write, for a log that still runs.
	Ended time.Time
	Log
}

// SaveRun adds a run and its logs to the index, or updates those that had not ended, and evicts older
// ones to make room. What has ended never changes, and what was removed never returns:
// a log is then left out, and a run that was erased, or whose subject was since it began, is ErrNotFound.
func (s *Store) SaveRun(by Actor, run Run, logs []LogState) error {
	if err := CheckSubject(run.Subject); err != nil {
		return err
	}
	// Most scans find no news, and need not wait for the committer.
	p := s.projectOrEmpty(by.Project)
	if !p.runIsNews(run) && !slices.ContainsFunc(logs, p.logIsNews) {
		return nil
	}
	return s.writeAndEvict(by.Project, run.ID, func(b *batch, p *project) error {
		saved, err := b.saveRun(p, run, uuid.Nil)
		if err != nil {
			return err
		}
		for _, log := range logs {
			if err := b.saveLog(by, p, saved, log); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *project) runIsNews(run Run) bool {
	old := p.named(KindRun, run.ID)
	return old == nil || old.Running() && (run.End != nil || run.Job && !old.Run.Job)
}

func (p *project) logIsNews(log LogState) bool {
	old := p.named(KindLog, log.Name)
	return old == nil || old.Running() && (!log.Running || log.Shown > old.Log.Shown || log.Masked > old.Log.Masked)
}

// saveRun gives a new run the source or, if that is zero, a random one.
func (b *batch) saveRun(p *project, run Run, source uuid.UUID) (*Record, error) {
	old := p.named(KindRun, run.ID)
	if !p.runIsNews(run) {
		return old, nil
	}
	if old == nil && p.erasedSince(run.Subject, run.Started, b.now) {
		return nil, Refuse(ErrNotFound, "the subject of run %s was erased after it began", run.ID)
	}
	if old == nil {
		if err := b.checkNotLeaving(makeRef(runClass, NameID(run.ID), p.Name)); err != nil {
			return nil, err
		}
	}
	r, err := b.nextRevision(p, old, Record{Labels: &Labels{Subject: run.Subject, Kind: KindRun}, Name: run.ID, Source: source, Created: InstantOf(run.Started)})
	if err != nil {
		return nil, err
	} else if r == nil {
		return nil, Refuse(ErrNotFound, "run %s was erased", run.ID)
	}
	if old != nil { // a run that has started can only become a job, or end
		job, end := run.Job || old.Run.Job, run.End
		run = *old.Run
		run.Job, run.End = job, end
	}
	if fleetTime := b.store.opts.FleetTime; fleetTime != nil && old == nil {
		run.Shipping = Shipping{Unshipped: true, FleetStart: InstantOf(fleetTime(run.Started))}
	}
	if r.Run, r.Updated = &run, r.Created; run.End != nil {
		r.Updated = InstantOf(run.End.Time)
	}
	r.shareStrings()
	b.save(p, old, r)
	return r, nil
}

// checkNotLeaving puts off the return of a run that a limit is just now removing. Until its row is
// gone its id counts as spent, so the caller would take it for erased, and destroy its new logs.
func (b *batch) checkNotLeaving(ref string) error {
	for _, rm := range slices.Concat(b.removals, b.store.unfinished.list()) {
		if d, found := rm.pending()[ref]; found && !d.erased && !isClosed(rm.tried) {
			return notYetError(rm.tried)
		}
	}
	return nil
}

func (b *batch) saveLog(by Actor, p *project, run *Record, log LogState) error {
	if !p.logIsNews(log) {
		return nil
	}
	old := p.named(KindLog, log.Name)
	r, err := b.nextRevision(p, old, Record{Labels: &Labels{Subject: run.Subject, Kind: KindLog}, Name: log.Name, File: log.Name, Created: run.Created})
	if r == nil {
		return err
	}
	if log.Run, log.Order = run.Run.ID, run.Run.Order; old != nil {
		log.Mount, log.Masked = old.Log.Mount, max(log.Masked, old.Log.Masked)
		log.SpillDir, log.TempDir, log.Shown = old.Log.SpillDir, old.Log.TempDir, max(log.Shown, old.Log.Shown)
	}
	log.Shipping = Shipping{Unshipped: b.store.opts.FleetTime != nil && !log.External(), FleetStart: run.Run.FleetStart}
	if log.Unshipped && !log.Running { // for the fleet's audit entry, which is made only when it is shipped
		r.Labels = p.share(Labels{Project: p.Name, Subject: r.Subject, Kind: KindLog, Author: by.Principal})
	}
	r.Bytes, r.Updated, r.Log = log.Bytes, InstantOf(log.Ended), &log.Log
	b.save(p, old, r)
	if !log.Running {
		b.audit(by, "log.save", log.Bytes)
	}
	return nil
}

// nextRevision returns a copy of old to change or, if there is none, fresh with its ids and
// its key. It returns nil if a record of that name was removed, or is damaged.
func (b *batch) nextRevision(p *project, old *Record, fresh Record) (r *Record, err error) {
	if old != nil {
		return new(*old), nil
	}
	fresh.Labels = p.share(Labels{Project: p.Name, Subject: fresh.Subject, Kind: fresh.Kind})
	fresh.ID, fresh.Version, fresh.Source = NameID(fresh.Name), uuid.New(), cmp.Or(fresh.Source, uuid.New())
	_, isDamaged := p.damaged[fresh.ref()]
	if spent, err := b.spent(fresh.ref()); err != nil || spent || isDamaged {
		return nil, err
	}
	if fresh.key, err = b.newKey(); err != nil {
		return nil, err
	}
	return &fresh, nil
}

// runOf returns the record of a run, given that or one of its logs. It is nil for an artifact, and if the run is gone.
func (p *project) runOf(r *Record) *Record {
	switch {
	case r.Run != nil:
		return p.named(KindRun, r.Run.ID)
	case r.Log != nil:
		return p.named(KindRun, r.Log.Run)
	}
	return nil
}

func (p *project) logsOf(run *Record) (logs []*Record) {
	p.logs.AscendGreaterOrEqual(&Record{Log: &Log{Order: run.Run.Order, Run: run.Run.ID}}, func(r *Record) bool {
		if r.Log.Run == run.Run.ID {
			logs = append(logs, r)
		}
		return r.Log.Run == run.Run.ID
	})
	return logs
}

// noteLogless updates the index of finished runs that have no log, after a run or a log has come or gone.
func (p *project) noteLogless(changed *Record) {
	switch run := p.runOf(changed); {
	case run != nil && !run.Running() && len(p.logsOf(run)) == 0:
		p.logless.ReplaceOrInsert(run)
	case run != nil:
		p.logless.Delete(run)
	case changed.Run != nil:
		p.logless.Delete(changed)
	}
}

// projectOrEmpty serves the reads for which an unknown project simply holds nothing.
func (s *Store) projectOrEmpty(name string) *project {
	if p, err := s.currentProject(name); err == nil {
		return p
	}
	return newProject(Project{Name: name})
}

// Run finds a run by its id, or returns nil.
func (s *Store) Run(project, id string) *Record { return s.projectOrEmpty(project).named(KindRun, id) }

// LogsOf returns the logs that a run still has.
func (s *Store) LogsOf(run *Record) []*Record { return s.projectOrEmpty(run.Project).logsOf(run) }

// Runs yields a project's runs, newest first, from the one that follows after if that is set.
func (s *Store) Runs(project string, after *Record) iter.Seq[*Record] {
	return newestFirst(s.projectOrEmpty(project).runs, after)
}

// OpenRuns returns the runs that have not ended, or have a log that has not. One may come twice.
func (s *Store) OpenRuns(project string) (runs []*Record) {
	p := s.projectOrEmpty(project)
	for r := range ascending(p.running) {
		if run := p.runOf(r); run != nil {
			runs = append(runs, run)
		}
	}
	return runs
}
