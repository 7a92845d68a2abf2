package fleet

import (
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"time"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/spill/logdir"
	"spillway/store"
	"spillway/store/postgres"
)

func filterOf(q api.RunQuery) postgres.Filter {
	// One more than a page tells whether there is another.
	f := postgres.Filter{Subject: q.Subject, Session: q.Session, Host: q.Host, Failed: q.Failed, Since: spill.Seconds(q.Since), PageSize: q.Limit + 2}
	if q.Cwd != "" {
		f.Cwd = filepath.Clean(q.Cwd)
	}
	return f
}

// FleetTime implements runs.Fleet.
func (m *Member) FleetTime(t time.Time) time.Time { return m.db.FleetTime(t) }

// Run implements runs.Fleet.
func (m *Member) Run(project, id string) (*store.Record, error) { return m.db.Run(project, id) }

// Log implements runs.Fleet.
func (m *Member) Log(project, name string) (*store.Record, error) { return m.db.Log(project, name) }

// MatchingRuns implements runs.Fleet.
func (m *Member) MatchingRuns(project string, q api.RunQuery, after *store.Record) iter.Seq2[*store.Record, error] {
	return m.db.Runs(project, filterOf(q), after)
}

// MatchingLogs implements runs.Fleet.
func (m *Member) MatchingLogs(project string, q api.LogQuery, after *store.Record) iter.Seq2[*store.Record, error] {
	return m.db.Logs(project, filterOf(q), after)
}

// DeleteLog implements runs.Fleet.
func (m *Member) DeleteLog(by store.Actor, log *store.Record) error {
	defer m.hasGarbage.send()
	return m.db.DeleteLog(by, log)
}

// OpenLog implements runs.Fleet. It takes this host's own file if there is one, and otherwise fetches the log into the cache.
func (m *Member) OpenLog(log *store.Record) (*os.File, error) {
	if own, err := m.local.Log(log.Project, log.Name); err == nil && own.Source == log.Source {
		if file, err := m.index.OpenOwnVerified(own); err == nil || log.Remote().Object == nil {
			return file, err
		}
	}
	id, remote := logdir.ID(log.Name), log.Remote()
	switch {
	case remote.Object == nil && remote.Run.Run.Host == m.index.HostName:
		return nil, store.Refuse(store.ErrElsewhere, "log %s had no bucket to go to, and this data directory does not have its file", id)
	case remote.Object == nil:
		return nil, store.Refuse(store.ErrElsewhere, "log %s is only on the host %s, which had no bucket to copy it to: read it there", id, remote.Run.Run.Host)
	case m.bucket == nil:
		return nil, store.Refuse(store.ErrElsewhere, "log %s is on the host %s and in the fleet's bucket, which this daemon was started without", id, remote.Run.Run.Host)
	}
	return m.cache.open(log, func(to io.Writer) error { return m.fetch(log, to) })
}

// EndFetches is for a stop, which is not to wait for a silent bucket.
func (m *Member) EndFetches() { m.endFetches() }

func (m *Member) roomOnDisk() int64 {
	free, floor := m.local.Disk()
	return free - floor
}

func (m *Member) fetch(log *store.Record, to io.Writer) error {
	// In another bucket the object would be missing, and pass for damaged.
	if err := m.bucket.checkIsFleets(m.db); err != nil {
		return err
	}
	fetched := m.bucket.fetch(m.fetches, log.Remote().Object, to)
	isDamaged := errors.Is(fetched, store.ErrDamaged)
	if fetched != nil && !isDamaged {
		return fetched
	}
	// If the log was removed meanwhile, a missing object is no damage, and a whole one must not be kept.
	current, err := m.db.Log(log.Project, log.Name)
	if err != nil {
		return err
	}
	if current == nil {
		return m.local.NoLog(log.Project)
	}
	if isDamaged != current.Remote().Damaged {
		_ = m.db.SetDamaged(log, isDamaged) // the next read tries again
	}
	if isDamaged {
		return api.StoreDamaged.Errorf("log %s is damaged: %v; if the host %s runs and still has the file, it uploads it again", logdir.ID(log.Name), fetched, log.Remote().Run.Run.Host)
	}
	return nil
}
