package runs

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"spillway/daemon/api"
	"spillway/spill/logdir"
	"spillway/store"
)

// Fleet is the runs and logs that all hosts have shipped. Its records have a Remote.
type Fleet interface {
	// FleetTime is as in store.Options.
	FleetTime(time.Time) time.Time
	// Run and Log return nil if there is none.
	Run(project, id string) (*store.Record, error)
	Log(project, name string) (*store.Record, error)
	// MatchingRuns and MatchingLogs yield the newest first, from the one that follows after if that is set.
	MatchingRuns(project string, q api.RunQuery, after *store.Record) iter.Seq2[*store.Record, error]
	MatchingLogs(project string, q api.LogQuery, after *store.Record) iter.Seq2[*store.Record, error]
	// OpenLog returns a log whose bytes it has checked.
	OpenLog(*store.Record) (*os.File, error)
	DeleteLog(by store.Actor, log *store.Record) error
}

// logNamed prefers this host's own copy, which needs no network.
func (x *Index) logNamed(project, name string) (*store.Record, error) {
	log, missing := x.store.Log(project, name)
	if x.Fleet == nil || !errors.Is(missing, store.ErrNotFound) {
		return log, missing
	}
	if log, err := x.Fleet.Log(project, name); log != nil || err != nil {
		return log, err
	}
	return nil, fmt.Errorf("%w. Another host's shows here once its command has ended, unless it is in a spill_dir", missing)
}

// openAnyCopy takes the bucket's copy of another host's log, and of one of this host's whose file is damaged or gone.
func (x *Index) openAnyCopy(log *store.Record, openOwn func(*store.Record) (*os.File, error)) (*os.File, error) {
	if log.Remote() != nil {
		return x.Fleet.OpenLog(log)
	}
	file, err := openOwn(log)
	err = x.orBucketsCopy(log, err, func(shipped *store.Record) (err error) {
		file, err = x.Fleet.OpenLog(shipped)
		return err
	})
	return file, err
}

// orBucketsCopy returns err, unless that says that this host's file of a log is damaged or gone. It then calls read with the fleet's record, if the bucket has a copy.
func (x *Index) orBucketsCopy(own *store.Record, err error, read func(shipped *store.Record) error) error {
	isDamaged := errors.Is(err, api.StoreDamaged)
	if x.Fleet == nil || !isDamaged && !logdir.Gone(err) || own.Remote() != nil || own.Unshipped() || own.Log.External() {
		return err
	}
	shipped, failed := x.Fleet.Log(own.Project, own.Name)
	if failed == nil {
		if shipped == nil || shipped.Source != own.Source || shipped.Remote().Object == nil {
			return err
		}
		failed = read(shipped)
	}
	if failed != nil && isDamaged { // that says where the rest of the file is, while "gone" would pass for "no such log"
		return err
	}
	return failed
}

// runNamed returns nil if there is no such run. The fleet is not asked about one that is here with a log, or only here.
func (x *Index) runNamed(project, id string) (*store.Record, error) {
	own := x.store.Run(project, id)
	if x.Fleet == nil || own != nil && (own.Unshipped() || x.mainLog(own) != nil) {
		return own, nil
	}
	shipped, err := x.Fleet.Run(project, id)
	return cmp.Or(shipped, own), err
}

// logsOf returns the logs that a run still has, by name.
func (x *Index) logsOf(run *store.Record) []*store.Record {
	logs := x.store.LogsOf(run)
	if run.Remote() == nil {
		return logs
	}
	logs = append(logs, run.Remote().Logs...)
	slices.SortStableFunc(logs, func(a, b *store.Record) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(logs, func(a, b *store.Record) bool { return a.Name == b.Name })
}

// hostOf names where a run took place. It takes nil for one whose record is lost.
func (x *Index) hostOf(run *store.Record) string {
	if run == nil {
		return x.HostName
	}
	return cmp.Or(run.Run.Host, x.HostName)
}

// shownHost is empty for a host's own runs unless it is in a fleet.
func (x *Index) shownHost(run *store.Record) string {
	if x.Fleet == nil && (run == nil || run.Run.Host == "") {
		return ""
	}
	return x.hostOf(run)
}

// matchingRuns yields the history of this host and of its fleet. After an error it goes on with this host's.
func (x *Index) matchingRuns(project string, q api.RunQuery, after *store.Record) iter.Seq2[*store.Record, error] {
	own := withNoError(filter(x.store.Runs(project, after), func(r *store.Record) bool { return r.Run.InHistory() && x.matches(q, r, r) }))
	if x.Fleet == nil {
		return own
	}
	// The fleet's record comes first, since it leads to the logs in both places.
	return merge(x.Fleet.MatchingRuns(project, q, after), own, func(a, b *store.Record) int {
		return cmp.Or(cmp.Compare(b.Run.Order, a.Run.Order), strings.Compare(b.Run.ID, a.Run.ID))
	})
}

// matchingLogs is matchingRuns for logs.
func (x *Index) matchingLogs(project string, q api.LogQuery, after *store.Record) iter.Seq2[*store.Record, error] {
	own := withNoError(x.ownLogs(project, q, after))
	if x.Fleet == nil {
		return own
	}
	return merge(own, x.Fleet.MatchingLogs(project, q, after), func(a, b *store.Record) int {
		return cmp.Or(cmp.Compare(b.Log.Order, a.Log.Order), strings.Compare(b.Log.Run, a.Log.Run), strings.Compare(b.Name, a.Name))
	})
}

func (x *Index) ownLogs(project string, q api.LogQuery, after *store.Record) iter.Seq[*store.Record] {
	return filter(x.store.Logs(project, after), func(r *store.Record) bool { return IsOutput(r) && x.matches(q, r, x.runRecordOf(r)) })
}

func filter[T any](items iter.Seq[T], keep func(T) bool) iter.Seq[T] {
	return func(yield func(T) bool) { items(func(item T) bool { return !keep(item) || yield(item) }) }
}

func withNoError[T any](items iter.Seq[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) { items(func(item T) bool { return yield(item, nil) }) }
}

// merge joins two sorted sequences. Of two equal items it keeps the first sequence's. An error ends only its own sequence.
func merge[T any](first, second iter.Seq2[T, error], compare func(a, b T) int) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		next, stop := iter.Pull2(second)
		defer stop()
		b, errB, hasB := next()
		for a, errA := range first {
			for ; hasB && errA == nil && (errB != nil || compare(b, a) <= 0); b, errB, hasB = next() {
				if (errB != nil || compare(b, a) < 0) && !yield(b, errB) {
					return
				}
			}
			if !yield(a, errA) {
				return
			}
		}
		for hasB && yield(b, errB) {
			b, errB, hasB = next()
		}
	}
}

// lastLogInFleet serves a caller who has no log on this host, such as an agent that has just moved here. The log may be another agent's, so it always has a notice.
func (x *Index) lastLogInFleet(project string, ref api.LogRef) (_ *store.Record, notice string, _ error) {
	scopes := []api.LogQuery{{Session: ref.Session}}
	if ref.Session == "" && ref.Cwd != "" {
		scopes = []api.LogQuery{{Cwd: ref.Cwd}, {}}
	}
	for _, q := range scopes {
		q.Subject, q.Limit = ref.Subject, 1
		for log, err := range x.Fleet.MatchingLogs(project, q, nil) {
			if err != nil {
				return nil, "", err
			}
			run, err := x.Fleet.Run(project, log.Log.Run)
			if run == nil {
				return nil, "", err
			}
			why := fmt.Sprintf("the last log is one of the host %q", x.hostOf(run))
			if x.isSuperseded(project, q, run) {
				why += ", and " + noLaterLog
			}
			return x.mainLog(run), lastNotice(why, run.Run.Run), nil
		}
	}
	return nil, "", nil
}

// noticeOfMovedSession is empty unless a session has gone on, on another host, since its run here.
func (x *Index) noticeOfMovedSession(project string, ref api.LogRef, run *store.Record) string {
	if x.Fleet == nil || ref.Session == "" {
		return ""
	}
	q := api.LogQuery{Session: ref.Session, Subject: ref.Subject, Limit: 1}
	for log, err := range x.Fleet.MatchingLogs(project, q, nil) {
		if err == nil && log.Log.Order > run.Run.Order {
			return lastNotice(fmt.Sprintf("the session's latest log is %s, on the host %q", logdir.ID(log.Name), x.hostOf(x.runRecordOf(log))), run.Run.Run)
		}
		break
	}
	if x.isSuperseded(project, q, run) {
		return lastNotice(noLaterLog, run.Run.Run)
	}
	return ""
}

// isSuperseded reports whether a run that began after another has ended. In an outage it knows only this host's.
func (x *Index) isSuperseded(project string, q api.RunQuery, earlier *store.Record) bool {
	for run, err := range x.matchingRuns(project, q, nil) {
		switch {
		case err != nil:
		case run.Run.Order <= earlier.Run.Order:
			return false
		case !run.Running():
			return true
		}
	}
	return false
}
