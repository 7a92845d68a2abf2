package runs

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"spillway/daemon/api"
	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/store"
)

// findLog goes by a pointer's last part alone, and returns only what the index holds, so no other file can be named.
func (x *Index) findLog(project string, ref api.LogRef) (log *store.Record, err error) {
	name := logdir.ID(filepath.Base(ref.Log)) + logdir.Extension
	switch {
	case ref.Log == api.LastLog:
		log, _, err = x.lastLog(project, ref)
	case logdir.IsName(name):
		log, err = x.logNamed(project, name)
	case history.IsID(ref.Log):
		log, err = x.logOfID(project, ref.Log)
	default:
		err = api.InvalidBody.Errorf("log must be the id of a log or a run, %q, or a pointer that Spillway printed; %q is none of them", api.LastLog, ref.Log)
	}
	if err == nil && ref.Subject != "" && ref.Subject != log.Subject {
		return nil, x.store.NoLog(project)
	}
	return log, err
}

// logOfID returns a run's standard output, or else its main log.
func (x *Index) logOfID(project, runID string) (*store.Record, error) {
	stdout := logdir.Name(logdir.Stdout, runID)
	if log, err := x.store.Log(project, stdout); err == nil {
		return log, nil
	}
	run, err := x.runNamed(project, runID)
	if run == nil || err != nil {
		return nil, cmp.Or(err, x.store.NoLog(project))
	}
	logs := x.logsOf(run)
	if i := slices.IndexFunc(logs, func(log *store.Record) bool { return log.Name == stdout }); i >= 0 {
		return logs[i], nil
	}
	if log := x.mainLog(run); log != nil {
		return log, nil
	}
	return nil, api.NotFound.Errorf("run %s has no log: its output was small enough to show whole, or its log is gone", runID)
}

// mainLog is the largest of a command's own logs, or else what its background processes have printed. It may be nil.
func (x *Index) mainLog(run *store.Record) (main *store.Record) {
	var later *store.Record
	for _, log := range x.logsOf(run) {
		if streamOf(log) == logdir.Later {
			later = log
		} else if IsOutput(log) && (main == nil || x.size(log) >= x.size(main)) {
			main = log
		}
	}
	if later != nil && (main == nil || x.size(main) == 0) && x.size(later) > 0 {
		return later
	}
	return main
}

// lastLog finds the newest log of the caller's session or, with no session, of its directory if that has one.
// Its notice names the log's command if the caller has since run another, whose output it may be expecting.
func (x *Index) lastLog(project string, ref api.LogRef) (log *store.Record, notice string, err error) {
	for _, inScope := range scopesOfLast(ref.Session, ref.Cwd) {
		superseded := false
		for r := range x.store.Runs(project, nil) {
			run := r.Run.Run
			if ref.Subject != "" && ref.Subject != run.Subject || !inScope(run) {
				continue
			}
			if log = x.mainLog(r); log == nil {
				// One that still runs may be the very command that asks.
				superseded = superseded || run.End != nil
				continue
			}
			if superseded {
				notice = lastNotice(noLaterLog, run)
			}
			return log, cmp.Or(x.noticeOfMovedSession(project, ref, r), notice), nil
		}
	}
	if x.Fleet != nil {
		if log, notice, err := x.lastLogInFleet(project, ref); log != nil || err != nil {
			return log, notice, err
		}
	}
	if ref.Session != "" {
		return nil, "", api.NotFound.Errorf("no such log: session %q has none; `spillway log list` shows those of others", ref.Session)
	}
	return nil, "", x.store.NoLog(project)
}

// scopesOfLast are the sets of runs in which to look for a caller's last one, in order.
func scopesOfLast(session, cwd string) []func(history.Run) bool {
	if session != "" {
		return []func(history.Run) bool{func(run history.Run) bool { return run.Session == session }}
	}
	return []func(history.Run) bool{
		func(run history.Run) bool { return cwd != "" && run.Cwd == filepath.Clean(cwd) },
		func(history.Run) bool { return true },
	}
}

const noLaterLog = "a later command has no log"

// lastNotice says why the log that `last` found may not be the one that its caller expects, and which run it is from.
func lastNotice(why string, run history.Run) string {
	prefix := "[spillway: " + why + "; this one is from "
	if run.Command == "" {
		return prefix + "output that came without a command]"
	}
	return fmt.Sprintf("%s%q]", prefix, history.Brief(run.Command))
}

// findWithNotice is findLog for a reply that has room for lastLog's notice.
func (x *Index) findWithNotice(project string, ref api.LogRef) (log *store.Record, notice string, err error) {
	if ref.Log == api.LastLog {
		return x.lastLog(project, ref)
	}
	log, err = x.findLog(project, ref)
	return log, "", err
}

// DeleteLog removes a log, unless a job still writes it.
func (x *Index) DeleteLog(by store.Actor, ref api.LogRef) (api.Deleted, error) {
	x.Refresh(by.Project)
	r, err := x.findLog(by.Project, ref)
	if err != nil {
		return api.Deleted{}, err
	}
	if log := x.DescribeLog(r); log.Running && log.JobID != "" {
		return api.Deleted{}, api.Conflict.Errorf("the log's job is still running: first run `spillway job kill %s`", log.JobID)
	}
	if x.Fleet != nil {
		if err := x.Fleet.DeleteLog(by, r); err != nil {
			return api.Deleted{}, err
		}
	}
	// In a fleet the file may be on another host, or already on its way out.
	if err := x.store.DeleteLog(by, r.Name); err != nil && (x.Fleet == nil || !errors.Is(err, store.ErrNotFound)) {
		return api.Deleted{}, err
	}
	return api.Deleted{Deleted: true}, x.checkRemoved(r)
}
