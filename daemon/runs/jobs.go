package runs

import (
	"context"
	"io"
	"regexp"
	"slices"
	"time"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/spill/logdir"
	"spillway/spill/retrieve"
	"spillway/store"
)

const (
	jobPoll = 50 * time.Millisecond
	// killWait covers the supervisor's grace, and its last writes.
	killWait = 10 * time.Second
)

// job is a run that went on after its reply, with the logs of its two streams. The daemon keeps
// nothing of it in memory, which is how jobs outlive the daemon.
type job struct {
	run  *store.Record
	logs []*store.Record
}

// Waiter is a caller that waits for a job.
type Waiter struct {
	Project string
	// MayWrite is false for a reader whose look must not move the place from which the next look starts.
	MayWrite bool
	// Interrupted returns an error once nobody is to get the reply.
	Interrupted func() error
}

func isJobLog(log *store.Record) bool {
	return streamOf(log) == logdir.Stdout || streamOf(log) == logdir.Stderr
}

// asJob takes a run's record, or nil.
func (x *Index) asJob(run *store.Record) (j job, ok bool) {
	if run == nil || !run.Run.Job {
		return j, false
	}
	j = job{run, slices.DeleteFunc(x.store.LogsOf(run), func(log *store.Record) bool { return !isJobLog(log) })}
	return j, run.Running() || len(j.logs) > 0
}

func (x *Index) findJob(project, id string) (job, error) {
	j, ok := x.asJob(x.store.Run(project, id))
	if !ok {
		return j, api.NotFound.Errorf("no job %q: a job lasts as long as its logs; see `spillway job list`", id)
	}
	return j, nil
}

// ListJobs returns every job, newest first.
func (x *Index) ListJobs(by store.Actor, q api.JobQuery) (api.JobList, error) {
	x.Refresh(by.Project)
	out := api.JobList{Jobs: []api.Job{}}
	for run := range x.store.Runs(by.Project, nil) {
		j, ok := x.asJob(run)
		if !ok || q.Subject != "" && q.Subject != run.Subject {
			continue
		}
		listed := api.Job{ID: run.Run.ID, Run: x.describeCommand(run.Run.Run)}
		for _, log := range j.logs {
			*byStream(log, &listed.StdoutArtifact, &listed.StderrArtifact) = x.pointer(log)
		}
		out.Jobs = append(out.Jobs, listed)
	}
	return out, nil
}

// byStream picks the field of a reply that belongs to one of a job's logs.
func byStream(log *store.Record, stdout, stderr *string) *string {
	if streamOf(log) == logdir.Stderr {
		return stderr
	}
	return stdout
}

// KillJob stops a job, and reports on it as WaitJob does.
func (x *Index) KillJob(ctx context.Context, w Waiter, ref api.JobRef) (api.Result, error) {
	x.Refresh(w.Project)
	j, err := x.findJob(w.Project, ref.ID)
	if err != nil {
		return api.Result{}, err
	}
	if j.run.Running() {
		if err := x.key(j.run).AskToStop(); err != nil && !logdir.Gone(err) {
			return api.Result{}, err
		}
	}
	return x.follow(ctx, w, ref, killWait, nil)
}

// WaitJob waits until a job ends, its new output matches, or the time is up. The request must set Wait.
func (x *Index) WaitJob(ctx context.Context, w Waiter, in api.JobWait) (api.Result, error) {
	if *in.Wait < 0 {
		return api.Result{}, api.InvalidBody.Errorf("wait cannot be negative")
	}
	var until *regexp.Regexp
	if in.Until != "" {
		var err error
		if until, err = regexp.Compile(in.Until); err != nil {
			return api.Result{}, api.InvalidBody.Errorf("until: %v", err)
		}
	}
	x.Refresh(w.Project)
	return x.follow(ctx, w, in.JobRef, spill.Seconds(*in.Wait), until)
}

func (x *Index) follow(ctx context.Context, w Waiter, ref api.JobRef, wait time.Duration, until *regexp.Regexp) (api.Result, error) {
	room, err := budget(ref.MaxOutputSize)
	if err != nil {
		return api.Result{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	watch := jobWatch{until: until, matched: make(chan struct{}, 1), streams: map[string]*watchedStream{}}
	for {
		j, err := x.findJob(w.Project, ref.ID)
		for i := 0; err == nil && until != nil && i < len(j.logs) && j.run.Running(); i++ {
			err = x.feed(&watch, j.logs[i])
		}
		if err == nil {
			err = w.Interrupted()
		}
		if err != nil {
			return api.Result{}, err
		}
		if !j.run.Running() || ctx.Err() != nil || len(watch.matched) > 0 {
			return x.report(w, j, room)
		}
		select {
		case <-ctx.Done():
		case <-time.After(jobPoll):
		}
		if !j.run.Run.Uploaded {
			_ = x.adopt(store.Actor{Project: w.Project}, x.key(j.run)) // as in Refresh
		}
	}
}

// jobWatch looks for a pattern in what a job has written since it was last shown.
type jobWatch struct {
	until   *regexp.Regexp
	matched chan struct{}
	streams map[string]*watchedStream
}

type watchedStream struct {
	*retrieve.Watcher
	offset int64
}

func (x *Index) feed(w *jobWatch, r *store.Record) error {
	s := w.streams[r.Name]
	if s == nil {
		s = &watchedStream{retrieve.NewWatcher(w.until, w.matched), x.position(r)}
		w.streams[r.Name] = s
	}
	return x.WithLog(r, func(log *io.SectionReader) error {
		n, err := io.Copy(s, io.NewSectionReader(log, s.offset, max(0, log.Size()-s.offset)))
		s.offset += n
		return err
	})
}
