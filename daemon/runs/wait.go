package runs

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"time"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/spill/retrieve"
)

// jobPoll is how often a wait looks at its job.
const jobPoll = 40 * time.Millisecond

// wait is one call that waits for a job, and then reports on it.
type wait struct {
	*Index
	caller  Caller
	job     job
	request api.JobWait
	longest time.Duration
	room    int
	// start is where the reply's output starts, watched how far that has been searched, and end how far it had come when the call began.
	start, watched, end position
	hasWatched          bool

	// Without either of these, the wait is over when the job's command has ended.
	forQuiet, forAllProcesses bool
	watchers                  []*retrieve.Watcher
	matches                   chan struct{}
}

// WaitJob waits until a job's command ends, its new output matches, or the time is up.
func (x *Index) WaitJob(ctx context.Context, c Caller, in api.JobWait) (api.Result, error) {
	j, err := x.reachJob(c, in.JobName)
	if err != nil {
		return api.Result{}, err
	}
	w, err := x.newWait(c, j, in, untilWait)
	if err != nil {
		return api.Result{}, err
	}
	return w.finish(ctx)
}

// newWait checks a request, so that nothing is done to a job whose reply would then be refused.
func (x *Index) newWait(c Caller, j job, in api.JobWait, defaultSeconds float64) (w *wait, err error) {
	w = &wait{Index: x, caller: c, job: j, request: in, longest: spill.Seconds(*cmp.Or(in.Wait, &defaultSeconds)), matches: make(chan struct{}, 1)}
	if w.longest < 0 || in.Offset != nil && *in.Offset < 0 {
		return nil, api.InvalidBody.Errorf("wait and offset cannot be negative")
	}
	if w.room, err = budget(in.MaxOutputSize); err != nil {
		return nil, err
	}
	if in.Until != "" {
		pattern, err := regexp.Compile(in.Until)
		if err != nil {
			return nil, api.InvalidBody.Errorf("until: %v", err)
		}
		for range jobStreams {
			w.watchers = append(w.watchers, retrieve.NewWatcher(pattern, w.matches))
		}
	}
	// A server that was started with & has yet to print its ready line when its command ends.
	w.forAllProcesses = in.Until != "" || in.AnyOutput
	w.start, w.end = x.unread(j, in.Session, in.Offset)
	w.watched = w.start
	return w, nil
}

// unread returns where a reader of a job goes on, and how far the job's output has come.
func (x *Index) unread(j job, session string, offset *int64) (start, end position) {
	if j.run == nil {
		return start, end
	}
	shown, end, _ := x.extent(j) // a damaged log fails the report, and must not keep its job from being stopped
	return x.startOf(j.run, session, offset, shown, end), end
}

func (w *wait) finish(ctx context.Context) (result api.Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, w.longest)
	defer cancel()
	for lastOutput := time.Now(); ; {
		before := w.watched
		if w.job, err = w.awaitGuest(w.caller, w.jobNow(w.job.project, w.job.id)); err != nil {
			return result, err
		}
		if err := w.watch(); err != nil {
			return result, err
		}
		if err := w.caller.Interrupted(); err != nil {
			return result, err
		}
		if w.watched != before {
			lastOutput = time.Now()
		}
		if ctx.Err() != nil || w.isOver(time.Since(lastOutput)) {
			return w.report()
		}
		select {
		case <-ctx.Done():
		case <-time.After(jobPoll):
		}
	}
}

func (w *wait) isOver(quietFor time.Duration) bool {
	switch {
	case len(w.matches) > 0 || w.job.over():
		return true
	case w.request.AnyOutput && w.watched != w.start:
		return true
	case w.forQuiet && w.watched == w.end:
		return quietFor >= spill.QuietIfSilent
	case w.forQuiet:
		return quietFor >= spill.QuietAfter
	}
	return !w.job.running() && !w.forAllProcesses
}

// watch takes in the job's new output, if the wait depends on that.
func (w *wait) watch() error {
	if w.watchers == nil && !w.forQuiet && !w.request.AnyOutput {
		return nil
	}
	all, err := w.openOutputs(w.job, w.watched, true)
	defer all.close()
	for i := 0; err == nil && i < len(w.watchers) && len(w.matches) == 0; i++ {
		if !w.hasWatched {
			w.watchers[i].Resume(all[i].earlier())
		}
		_, err = io.Copy(w.watchers[i], all[i].fresh())
	}
	w.watched, w.hasWatched = all.end(), true
	return err
}
