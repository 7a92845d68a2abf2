package runs

import (
	"cmp"
	"iter"
	"path/filepath"

	"spillway/daemon/api"
	"spillway/daemon/home"
	"spillway/spill"
	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/store"
)

const (
	defaultPage = 50
	maxPage     = 1000
)

// ListRuns returns a page of the history. Output that came without a command is no part of it.
func (x *Index) ListRuns(by store.Actor, q api.RunQuery) (out api.RunList, err error) {
	var after *store.Record
	if q.After == "" {
		x.Refresh(by.Project)
	} else if after = x.store.Run(by.Project, q.After); after == nil {
		return out, api.NotFound.Errorf("after names no run that is still kept")
	}
	out.Runs, out.Next, err = page(q, x.store.Runs(by.Project, after), x.DescribeRun, func(r *store.Record) bool {
		return r.Run.Command != "" && !r.Run.Unlisted && x.matches(q, r, r.Run.Run)
	})
	return out, err
}

// ListLogs returns a page of logs.
func (x *Index) ListLogs(by store.Actor, q api.LogQuery) (out api.LogList, err error) {
	var after *store.Record
	if q.After == "" {
		x.Refresh(by.Project)
	} else if after, err = x.findLog(by.Project, api.LogRef{Log: q.After}); err != nil {
		return out, err
	}
	out.Logs, out.Next, err = page(q, x.store.Logs(by.Project, after), x.DescribeLog, func(r *store.Record) bool {
		return streamOf(r) != logdir.Reply && x.matches(q, r, x.runOf(r))
	})
	return out, err
}

func page[T any](q api.RunQuery, records iter.Seq[*store.Record], describe func(*store.Record) T, keep func(*store.Record) bool) ([]T, *api.Cursor, error) {
	if q.Limit < 0 || q.Limit > maxPage || q.Since < 0 {
		return nil, nil, api.InvalidBody.Errorf("limit must be from 0 to %d, and since cannot be negative", maxPage)
	}
	items, last := []T{}, ""
	for r := range records {
		if !keep(r) {
			continue
		}
		if len(items) == cmp.Or(q.Limit, defaultPage) {
			return items, &api.Cursor{ID: last}, nil
		}
		items, last = append(items, describe(r)), logdir.ID(r.Name)
	}
	return items, nil, nil
}

// matches takes a log's record or a run's, and the run.
func (x *Index) matches(q api.RunQuery, r *store.Record, run history.Run) bool {
	return (q.Subject == "" || q.Subject == run.Subject) &&
		(q.Session == "" || q.Session == run.Session) &&
		(q.Cwd == "" || home.Within(run.Cwd, filepath.Clean(q.Cwd))) &&
		(!q.Failed || run.Failed()) &&
		(q.Since == 0 || r.Running() || x.Now().Sub(r.Updated.Time()) <= spill.Seconds(q.Since))
}
