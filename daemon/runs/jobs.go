package runs

import (
	"cmp"
	"maps"
	"slices"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/store"
)

// job is a run whose processes went on after its reply. The daemon keeps nothing of it in memory, which is how jobs outlive the daemon.
type job struct {
	project, id string
	// run is nil if the index no longer has it, as after an erasure.
	run *store.Record
	// folder holds the files by which its supervisor is reached, unless that is a guest's.
	folder logdir.Folder
	guest  *guestJob
	// lives is set while a supervisor is known to watch any of its processes.
	lives bool
}

// running reports whether the job's command runs. Processes that it started may outlast that.
func (j job) running() bool {
	if j.run == nil {
		return j.lives
	}
	return j.run.Running()
}

func (j job) inBackground() bool {
	return j.lives && j.run != nil && !j.running() && j.run.Run.End.Background
}

// over reports whether nothing of the job runs any more.
func (j job) over() bool { return !j.running() && !j.inBackground() }

func isJobLog(log *store.Record) bool { return slices.Contains(jobStreams[:], streamOf(log)) }

func (x *Index) jobLogs(j job) []*store.Record {
	return slices.DeleteFunc(x.store.LogsOf(j.run), func(log *store.Record) bool { return !isJobLog(log) })
}

// jobNow looks for the supervisor before it asks the index. A supervisor records the run's end before it goes, so one of the two tells how things stand.
func (x *Index) jobNow(project, id string) job {
	j := job{project: project, id: id, guest: x.guests.find(project, id)}
	folders := x.folders(project)
	if run := x.store.Run(project, id); run != nil {
		folders = []logdir.Folder{x.key(run).Folder}
	}
	for _, folder := range folders {
		if !j.lives {
			j.folder, j.lives = folder, j.guest != nil || folder.JobLives(id)
		}
	}
	if j.run = x.store.Run(project, id); j.run != nil && !j.run.Run.Uploaded && (j.run.Running() || j.run.Run.End.Background) {
		_ = x.adopt(store.Actor{Project: project}, x.key(j.run)) // as in Refresh
		j.run = x.store.Run(project, id)
	}
	return j
}

// reachJob finds a job and, if it is a guest's, waits for its supervisor to connect.
func (x *Index) reachJob(c Caller, name api.JobName) (job, error) {
	j, err := x.findJob(c.Project, name)
	if err != nil {
		return j, err
	}
	return x.awaitGuest(c, j)
}

func (x *Index) findJob(project string, name api.JobName) (job, error) {
	if err := spill.CheckSession(name.Session); err != nil {
		return job{}, api.InvalidBody.Errorf("%v", err)
	}
	if name.ID == api.LastJob || x.store.Run(project, name.ID) == nil {
		x.Refresh(project)
	}
	if name.ID == api.LastJob {
		return x.lastJob(project, name)
	}
	j := x.jobNow(project, name.ID)
	if !j.lives && (j.run == nil || !j.run.Run.Job) {
		return j, x.noJob(project, name.ID)
	}
	return j, nil
}

func (x *Index) noJob(project, id string) error {
	if x.Fleet != nil && history.IsID(id) && x.store.Run(project, id) == nil {
		if run, _ := x.Fleet.Run(project, id); run != nil { // it only picks the advice
			return api.NotFound.Errorf("no job %s here: it has ended on the host %q, and `spillway log read %[1]s` has its output", id, x.hostOf(run))
		}
	}
	return api.NotFound.Errorf("no job %.100q: see `spillway job list`", id)
}

func (x *Index) lastJob(project string, name api.JobName) (job, error) {
	for _, inScope := range scopesOfLast(name.Session, name.Cwd) {
		for r := range x.store.Runs(project, nil) {
			if run := r.Run.Run; run.Job && inScope(run) && (name.Subject == "" || name.Subject == run.Subject) {
				if j := x.awaitBackgroundGuest(x.jobNow(project, run.ID)); x.isListed(j) {
					return j, nil
				}
			}
		}
	}
	if name.Session != "" {
		return job{}, api.NotFound.Errorf("session %q has no job: `spillway job list` shows those of others", name.Session)
	}
	return job{}, api.NotFound.Errorf("there is no job")
}

// isListed leaves out a job that is over and has no logs.
func (x *Index) isListed(j job) bool { return j.run != nil && (!j.over() || len(x.jobLogs(j)) > 0) }

// ListJobs returns every job that runs, or still has a log.
func (x *Index) ListJobs(by store.Actor, q api.JobQuery) (api.JobList, error) {
	live := map[string]bool{}
	for _, id := range x.liveJobs(by.Project) {
		live[id] = true
	}
	x.Refresh(by.Project)
	out := api.JobList{Jobs: []api.Job{}}
	for run := range x.store.Runs(by.Project, nil) {
		if delete(live, run.Run.ID); !run.Run.Job || q.Subject != "" && q.Subject != run.Subject {
			continue
		}
		j := job{run: run}
		if !run.Running() && run.Run.End.Background {
			j = x.awaitBackgroundGuest(x.jobNow(by.Project, run.Run.ID))
		}
		if x.isListed(j) {
			out.Jobs = append(out.Jobs, x.describeJob(j))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(live)) {
		out.Jobs = append(out.Jobs, api.Job{ID: id, Run: api.Run{Running: true}, Erased: true})
	}
	for i, j := range out.Jobs {
		out.Jobs[i].OtherSession = q.Session != "" && j.Session != q.Session && !j.Erased
	}
	slices.SortStableFunc(out.Jobs, func(a, b api.Job) int { return cmp.Compare(listRank(a), listRank(b)) })
	return out, nil
}

// listRank puts the caller's own jobs first, and erased ones last.
func listRank(j api.Job) int {
	switch {
	case j.Erased:
		return 2
	case j.OtherSession:
		return 1
	}
	return 0
}

// liveJobs returns the ids of the jobs that have a supervisor, whether or not the index has their runs.
func (x *Index) liveJobs(project string) []string {
	ids := x.guests.ids(project)
	for _, folder := range x.folders(project) {
		ids = append(ids, folder.LiveJobs()...)
	}
	return slices.DeleteFunc(ids, func(id string) bool { return !history.IsID(id) })
}

func (x *Index) describeJob(j job) api.Job {
	run := j.run.Run.Run
	out := api.Job{ID: run.ID, Run: x.describeCommand(run), TTY: run.TTY, Background: j.inBackground()}
	out.Running = !j.over()
	pointers := [...]*string{&out.StdoutArtifact, &out.StderrArtifact, &out.BackgroundArtifact}
	for _, log := range x.jobLogs(j) {
		*pointers[slices.Index(jobStreams[:], streamOf(log))] = x.pointer(log)
	}
	return out
}
