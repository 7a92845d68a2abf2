package daemon

import (
	"context"
	"errors"
	"io"
	"regexp"
	"time"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/spill/logdir"
	"spillway/spill/mask"
	"spillway/spill/preview"
	"spillway/spill/retrieve"
	"spillway/store"
)

const (
	jobPoll = 50 * time.Millisecond
	// killWait covers the supervisor's grace, and its last writes.
	killWait = 10 * time.Second
)

// job is a command's logs: stdout, and then stderr unless they were merged. The daemon
// keeps nothing else of a job, which is how jobs outlive it.
type job []*store.Record

func (d *daemon) findJob(project, id string) (j job, err error) {
	for _, stream := range []string{logdir.Stdout, logdir.Stderr} {
		r, err := d.store.Log(project, logdir.Name(stream, id))
		if err == nil && r.Log.Job {
			j = append(j, r)
		} else if stream == logdir.Stdout {
			return nil, refuse(api.NotFound, "no job %q: a job lasts as long as its logs; see `spillway job list`", id)
		}
	}
	return j, nil
}

func (d *daemon) listJobs(c *call, in api.JobQuery) (api.JobList, error) {
	d.refresh(c.Project)
	out := api.JobList{Jobs: []api.Job{}}
	for r := range d.store.Logs(c.Project) {
		stream, id, _ := logdir.ParseName(r.Name)
		if !r.Log.Job || stream != logdir.Stdout || in.Subject != "" && in.Subject != r.Subject {
			continue
		}
		listed := api.Job{ID: id, Run: runOf(r), StdoutArtifact: d.logPath(r)}
		if j, _ := d.findJob(c.Project, id); len(j) > 1 {
			listed.StderrArtifact = d.logPath(j[1])
		}
		out.Jobs = append(out.Jobs, listed)
	}
	return out, nil
}

func (d *daemon) killJob(c *call, in api.JobRef) (api.Result, error) {
	d.refresh(c.Project)
	j, err := d.findJob(c.Project, in.ID)
	if err != nil {
		return api.Result{}, err
	}
	if err := d.logs.sideFolder(j[0]).AskToStop(j[0].Name); err != nil && !logdir.Gone(err) {
		return api.Result{}, err
	}
	return d.follow(c, in, killWait, nil)
}

func (d *daemon) waitJob(c *call, in api.JobWait) (api.Result, error) {
	wait := defaultWait
	if in.Wait != nil {
		if wait = api.Seconds(*in.Wait); wait < 0 {
			return api.Result{}, invalid("wait cannot be negative")
		}
	}
	var until *regexp.Regexp
	if in.Until != "" {
		var err error
		if until, err = regexp.Compile(in.Until); err != nil {
			return api.Result{}, invalid("until: %v", err)
		}
	}
	d.refresh(c.Project)
	return d.follow(c, in.JobRef, wait, until)
}

// follow waits until a job ends, its new output matches, or the time is up.
func (d *daemon) follow(c *call, ref api.JobRef, wait time.Duration, until *regexp.Regexp) (api.Result, error) {
	room, err := budget(ref.MaxOutputSize)
	if err != nil {
		return api.Result{}, err
	}
	ctx, cancel := context.WithTimeout(c.ctx(), wait)
	defer cancel()
	watch := jobWatch{until: until, matched: make(chan struct{}, 1), streams: map[string]*watchedStream{}}
	for {
		j, err := d.findJob(c.Project, ref.ID)
		for i := 0; err == nil && until != nil && i < len(j) && j[0].Running(); i++ {
			err = d.withLog(j[i], func(log *io.SectionReader) error { return watch.feed(j[i], log) })
		}
		switch {
		case err != nil:
			return api.Result{}, err
		case !c.authenticated():
			return api.Result{}, errRevoked()
		case c.ctx().Err() != nil: // nobody would get the output that a report marks as shown
			return api.Result{}, refuse(api.Unavailable, "the connection closed")
		case !j[0].Running() || ctx.Err() != nil || len(watch.matched) > 0:
			return d.report(c, ref.ID, j, room)
		}
		select {
		case <-d.stopping:
			return api.Result{}, errStopping()
		case <-ctx.Done():
		case <-time.After(jobPoll):
		}
		if d.logs.ended(j[0]) {
			d.refresh(c.Project)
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

func (w *jobWatch) feed(r *store.Record, log *io.SectionReader) error {
	s := w.streams[r.Name]
	if s == nil {
		s = &watchedStream{retrieve.NewWatcher(w.until, w.matched), r.Log.Shown}
		w.streams[r.Name] = s
	}
	n, err := io.Copy(s, io.NewSectionReader(log, s.offset, max(0, log.Size()-s.offset)))
	s.offset += n
	return err
}

// report gives a running job's new output, or a finished job's status and all of its output.
func (d *daemon) report(c *call, id string, j job, room int) (api.Result, error) {
	run := runOf(j[0])
	result := spill.StillRunning(id)
	switch {
	case run.Running:
	case run.ExitCode == nil:
		result = api.Result{ExitCode: -1, Status: spill.StatusFailed, Error: "the job's supervisor was killed, so its exit status is unknown"}
	default:
		result = spill.Ended(*run.ExitCode, run.TimedOut)
	}
	result.JobID, result.ExecutionTime = id, run.Duration
	texts := []*string{&result.Stdout, &result.Stderr}
	pointers := []*string{&result.StdoutArtifact, &result.StderrArtifact}
	for i, r := range j {
		*pointers[i] = d.logPath(r)
		options := preview.Options{
			Budget: room, Pointer: *pointers[i], Notices: logNotices(r), Unknown: run.Running, Failed: !run.Running && !result.Success,
		}
		err := d.withLog(r, func(log *io.SectionReader) (err error) {
			if !run.Running {
				*texts[i], err = retrieve.Since(log, 0, options)
				return err
			}
			*texts[i], err = retrieve.Since(log, r.Log.Shown, options)
			// A reader that may not write leaves the place for those who do. On a full disk, output repeats.
			if c.need(store.Agent) == nil {
				if failed := d.store.MarkShown(c.Project, r.Name, log.Size()); !errors.Is(failed, store.ErrCapacity) {
					err = errors.Join(err, failed)
				}
			}
			return err
		})
		if err != nil {
			return result, err
		}
	}
	return result, nil
}

func logNotices(r *store.Record) (notices []string) {
	if r.Log.Dropped > 0 {
		notices = append(notices, spill.DroppedNotice(r.Log.Dropped, "see the line in the log that stands for them"))
	}
	if r.Log.Masked > 0 {
		notices = append(notices, mask.Notice(r.Log.Masked))
	}
	return notices
}
