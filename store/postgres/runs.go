package postgres

import (
	"iter"
	"strings"
	"time"

	"spillway/store"
)

// Filter selects runs, or the logs of runs. Its zero fields filter nothing.
type Filter struct {
	Subject, Session, Host string
	// Cwd selects a folder and all below it.
	Cwd    string
	Failed bool
	Since  time.Duration
	// PageSize is how many rows to read at a time.
	PageSize int
}

// conditions suit a query of runs, and one of logs.
func (f Filter) conditions(project string) *conditions {
	where := &conditions{}
	where.add(`project = %s`, project)
	if f.Subject != "" {
		where.add(`folder = %s`, indexable(store.SafeLabel(f.Subject)))
	}
	if f.Session != "" {
		where.add(`session = %s`, indexable(f.Session))
	}
	if f.Host != "" {
		where.add(`host_name = %s`, indexable(f.Host))
	}
	if cwd := indexable(f.Cwd); cwd != "" {
		where.add(`(cwd = %s OR starts_with(cwd, %s))`, cwd, strings.TrimSuffix(cwd, "/")+"/")
	}
	if f.Failed {
		where.add(`failed`)
	}
	if f.Since > 0 {
		where.add(`ended >= spillway.clock() - %s`, f.Since.Nanoseconds())
	}
	return where
}

// Runs yields the fleet's history, newest first, from the run that follows after if that is set. Each has its logs.
func (db *DB) Runs(project string, f Filter, after *store.Record) iter.Seq2[*store.Record, error] {
	return inPages(f.PageSize, after, func(after *store.Record) (runs []*store.Record, err error) {
		leave, err := db.admitSlow()
		if err != nil {
			return nil, err
		}
		defer leave()
		where := f.conditions(project)
		where.add(`listed`)
		if after != nil {
			where.add(`(ord, id) < (%s, %s)`, after.Run.Order, after.Run.ID)
		}
		err = db.use(patient, func(s *session) error {
			runs, err = s.runsWithLogs(where, ` ORDER BY ord DESC, id DESC`+limitTo(f.PageSize))
			return err
		})
		return runs, err
	})
}

// Logs is Runs for logs. Each has its run.
func (db *DB) Logs(project string, f Filter, after *store.Record) iter.Seq2[*store.Record, error] {
	return inPages(f.PageSize, after, func(after *store.Record) ([]*store.Record, error) {
		leave, err := db.admitSlow()
		if err != nil {
			return nil, err
		}
		defer leave()
		return db.pageOfLogs(patient, f.conditions(project), after, f.PageSize)
	})
}

func (db *DB) pageOfLogs(limit time.Duration, where *conditions, after *store.Record, size int) ([]*store.Record, error) {
	if after != nil {
		where.add(`(ord, run, name) < (%s, %s, %s)`, after.Log.Order, after.Log.Run, after.Name)
	}
	return db.logs(limit, where, newestLogsFirst+limitTo(size))
}

const newestLogsFirst = ` ORDER BY ord DESC, run DESC, name DESC`

// inPages yields the items of one page after another. Between two pages it holds no connection.
func inPages[T any](size int, after T, fetch func(after T) ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for last := after; ; {
			page, err := fetch(last)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, last = range page {
				if !yield(last, nil) {
					return
				}
			}
			if len(page) < size {
				return
			}
		}
	}
}

// Run finds a run by its id, or returns nil.
func (db *DB) Run(project, id string) (run *store.Record, err error) {
	where := &conditions{}
	where.add(`project = %s AND id = %s`, project, indexable(id))
	err = db.use(prompt, func(s *session) error {
		found, err := s.runsWithLogs(where, "")
		run = first(found)
		return err
	})
	return run, err
}

// Log finds a log by its file's name, or returns nil.
func (db *DB) Log(project, name string) (*store.Record, error) {
	where := &conditions{}
	where.add(`project = %s AND name = %s`, project, indexable(name))
	found, err := db.logs(prompt, where, "")
	return first(found), err
}

func (db *DB) logs(limit time.Duration, where *conditions, order string) (found []*store.Record, err error) {
	err = db.ask(limit, func(s *session) { collect(s.queue(selectLogs+where.String()+order, where.args...), &found, scanLog) })
	return found, err
}

// runsWithLogs takes conditions on the runs of one project.
func (s *session) runsWithLogs(where *conditions, order string) (runs []*store.Record, err error) {
	collect(s.queue(selectRuns+where.String()+order, where.args...), &runs, scanRun)
	if err := s.send(); err != nil || len(runs) == 0 {
		return nil, err
	}
	byID, orders := map[string]*store.Record{}, make([]int64, len(runs))
	for i, run := range runs {
		byID[run.Run.ID], orders[i] = run, run.Run.Order
	}
	var logs []*store.Record
	collect(s.queue(selectLogs+` WHERE project = $1 AND ord = ANY($2) ORDER BY name`, runs[0].Project, orders), &logs, scanLog)
	if err := s.send(); err != nil {
		return nil, err
	}
	for _, log := range logs {
		if run := byID[log.Log.Run]; run != nil {
			run.Remote().Logs = append(run.Remote().Logs, log)
		}
	}
	return runs, nil
}

// SetDamaged notes, for every host's lists, whether a log's object was found changed.
func (db *DB) SetDamaged(log *store.Record, damaged bool) error {
	return db.ask(prompt, func(s *session) {
		s.queue(`UPDATE spillway.logs SET damaged = $3 WHERE project = $1 AND name = $2 AND object = $4`, log.Project, log.Name, damaged, log.Remote().Object.ID)
	})
}

// DamagedLogs returns the names of the logs that SetDamaged has marked, by project.
func (db *DB) DamagedLogs() (map[string][]string, error) {
	where := &conditions{}
	where.add(`damaged`)
	logs, err := db.logs(prompt, where, "")
	names := map[string][]string{}
	for _, log := range logs {
		names[log.Project] = append(names[log.Project], log.Name)
	}
	return names, err
}
