package daemon

import (
	"cmp"
	"path/filepath"
	"time"

	"spillway/daemon/api"
	"spillway/daemon/home"
	"spillway/spill/logdir"
	"spillway/store"
)

const (
	defaultLogPage = 50
	maxLogPage     = 1000
)

// logPath is a log's pointer.
func (d *daemon) logPath(r *store.Record) string {
	if path := d.mounts.path(r); path != "" && !r.Log.External() {
		return path
	}
	return d.logs.folder(r).Path(r.Name)
}

func (d *daemon) log(r *store.Record) api.Log {
	stream, run, _ := logdir.ParseName(r.Name)
	out := api.Log{
		ID: logdir.ID(r.Name), Run: runOf(r), Source: r.Source.String(), Stream: stream,
		Bytes: r.Bytes, Dropped: r.Log.Dropped, Masked: r.Log.Masked, Path: d.logPath(r),
	}
	if r.Log.Job {
		out.JobID = run
	}
	if r.Running() {
		if info, err := d.logs.folder(r).Stat(r.Name); err == nil {
			out.Bytes = info.Size()
		}
	}
	return out
}

func runOf(r *store.Record) api.Run {
	end := r.Updated
	if r.Running() {
		end = time.Now()
	}
	return api.Run{
		Subject: r.Subject, Command: r.Log.Command, Cwd: r.Log.Cwd, StartedAt: r.Created,
		Duration: max(0, end.Sub(r.Created).Seconds()), Running: r.Running(), ExitCode: r.Log.ExitCode, TimedOut: r.Log.TimedOut,
	}
}

// refresh brings a project's index up to date before it is read. If it cannot, as on a full disk, reads go on.
func (d *daemon) refresh(project string) { _ = d.logs.scanProject(project) }

func (d *daemon) adoptLog(c *call, in api.Adopt) (api.Log, error) {
	if !logdir.IsName(in.Name) || !filepath.IsAbs(in.Folder) {
		return api.Log{}, invalid("folder must be absolute, and name that of a log")
	}
	r, err := d.logs.adopt(c.Actor, logdir.Folder(in.Folder), in.Name)
	if err != nil {
		return api.Log{}, err
	}
	return d.log(r), nil
}

func (d *daemon) listLogs(c *call, in api.LogQuery) (api.LogList, error) {
	out := api.LogList{Logs: []api.Log{}}
	if in.Limit < 0 || in.Limit > maxLogPage || in.Since < 0 {
		return out, invalid("limit must be from 0 to %d, and since cannot be negative", maxLogPage)
	}
	var after *store.Record
	if in.After == "" {
		d.refresh(c.Project)
	} else if r, err := d.findLog(c.Project, api.LogRef{Log: in.After}); err != nil {
		return out, err
	} else {
		after = r
	}
	for r := range d.store.LogsAfter(c.Project, after) {
		if !logMatches(in, r) {
			continue
		}
		if n := len(out.Logs); n == cmp.Or(in.Limit, defaultLogPage) {
			out.Next = &api.Cursor{ID: out.Logs[n-1].ID}
			break
		}
		out.Logs = append(out.Logs, d.log(r))
	}
	return out, nil
}

func logMatches(q api.LogQuery, r *store.Record) bool {
	return (q.Subject == "" || q.Subject == r.Subject) &&
		(q.Cwd == "" || home.Within(r.Log.Cwd, filepath.Clean(q.Cwd))) &&
		(!q.Failed || r.Log.ExitCode != nil && *r.Log.ExitCode != 0) &&
		(q.Since == 0 || r.Running() || time.Since(r.Updated) <= api.Seconds(q.Since))
}

// findLog goes by a pointer's last part alone, and opens only what the index holds, so no other file can be named.
func (d *daemon) findLog(project string, ref api.LogRef) (*store.Record, error) {
	if ref.Log == api.LastLog {
		return d.lastLog(project, ref.Subject)
	}
	name := logdir.ID(filepath.Base(ref.Log)) + logdir.Extension
	if !logdir.IsName(name) {
		if name = logdir.Name(logdir.Stdout, ref.Log); !logdir.IsName(name) {
			return nil, invalid("log must be a log's id, %q, or a pointer that Spillway printed; %q is none of them", api.LastLog, ref.Log)
		}
	}
	r, err := d.store.Log(project, name)
	if err == nil && ref.Subject != "" && ref.Subject != r.Subject {
		return nil, d.store.NoLog(project)
	}
	return r, err
}

// lastLog prefers the larger of a command's two logs.
func (d *daemon) lastLog(project, subject string) (last *store.Record, err error) {
	for r := range d.store.Logs(project) {
		if last != nil && !r.Created.Equal(last.Created) {
			break
		}
		if (subject == "" || subject == r.Subject) && (last == nil || d.log(r).Bytes > d.log(last).Bytes) {
			last = r
		}
	}
	if last == nil {
		return nil, d.store.NoLog(project)
	}
	return last, nil
}

func (d *daemon) deleteLog(c *call, in api.LogRef) (api.Deleted, error) {
	d.refresh(c.Project)
	r, err := d.findLog(c.Project, in)
	if err != nil {
		return api.Deleted{}, err
	}
	if log := d.log(r); log.Running && log.JobID != "" {
		return api.Deleted{}, refuse(api.Conflict, "the log's job is still running: first run `spillway job kill %s`", log.JobID)
	}
	return api.Deleted{Deleted: true}, d.store.DeleteLog(c.Actor, r.Name)
}

func (d *daemon) logLimits(c *call, in api.SetLogLimits) (api.LogUse, error) {
	d.refresh(c.Project)
	if in.Set != nil {
		if err := c.need(store.Owner); err != nil {
			return api.LogUse{}, err
		}
		if err := d.applied(d.store.SetLogLimits(c.Actor, store.LogLimits(*in.Set))); err != nil {
			return api.LogUse{}, err
		}
	}
	p, err := d.project(c.Project)
	return p.Logs, err
}

// applied follows a change of settings: it tells the writers, and holds the stored logs to it.
func (d *daemon) applied(change error) error {
	if change != nil {
		return change
	}
	d.logs.publishLimits()
	return d.store.Sweep()
}
