package spill

import (
	"context"
	"errors"
	"os"
	"time"

	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/spill/proc"
)

// Leftover is what a command leaves in the background: processes, and the pipes that they or others still hold.
type Leftover struct {
	Run history.Run
	// Side is the run's side record, or nil if it has none.
	Side      *logdir.SideWriter
	Pipes     []*os.File
	Survivors proc.Survivors
}

// Kept is what became of a Leftover.
type Kept struct {
	// Log is the one that takes its pipes.
	Log   Delivery
	IsJob bool
}

// notices name the log of a Leftover that has pipes.
func (k Kept) notices(job string, failed error) []string {
	prefix := "[spillway: a background process is still running; "
	if k.IsJob {
		prefix = "[spillway: a background process is still running, as job " + job + "; "
	}
	switch {
	case failed != nil:
		return []string{prefix + "its output cannot be taken: " + failed.Error() + "]"}
	case k.Log.Pointer == "":
		return []string{prefix + "its later output is not saved]"}
	}
	return append([]string{prefix + "its later output goes to " + k.Log.Pointer + "]"}, k.Log.notices()...)
}

// keeper makes a job of a Leftover, and copies its pipes into one more log of its run.
type keeper struct {
	pipeline
	survivors proc.Survivors
	job       *job
}

// keep takes the run's job if it is one already.
func keep(r *recorder, host JobHost, j *job, left Leftover) (k *keeper, kept Kept) {
	k = &keeper{pipeline: pipeline{recorder: r}, survivors: left.Survivors, job: j}
	if len(left.Pipes) > 0 {
		later, inputs := k.addStream(logdir.Later, len(left.Pipes))
		if later.save(); j == nil { // a job has had its reply, so no pointer is to be printed
			kept.Log = k.deliver()[later.logName()]
		}
		for i, pipe := range left.Pipes {
			k.connect(pipe, inputs[i])
		}
	}
	if j == nil {
		k.job = startJob(r, host, jobParts{streams: k.streams, signal: left.Survivors.Signal})
	} else {
		j.change(func(parts *jobParts) {
			parts.streams, parts.signal = append(parts.streams, k.streams...), left.Survivors.Signal
		})
	}
	kept.IsJob = k.job != nil
	return k, kept
}

// watch returns once nothing is left, or the job was stopped. If ctx ends, it leaves the processes running.
func (k *keeper) watch(ctx context.Context) {
	// Holding a directory would keep its disk from being unmounted for as long as a server runs.
	_ = os.Chdir("/")
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_ = k.wait() // a pipe fails only as a terminal does at its end, or at the deadline below
	}()
	k.awaitEnd(ctx, drained)
	for _, pump := range k.pumps {
		_ = pump.from.(*os.File).SetReadDeadline(time.Now().Add(lingerFor))
	}
	<-drained
	for _, s := range k.streams {
		s.endInputs()
	}
	closeLogs(k.streams)
}

func (k *keeper) awaitEnd(ctx context.Context, drained <-chan struct{}) {
	var updates <-chan proc.Survivors
	if k.job != nil {
		updates = k.survivors.Watch()
	}
	for updates != nil || drained != nil {
		select {
		case survivors, alive := <-updates:
			if !alive {
				updates = nil
			}
			k.survivors = survivors
			k.job.change(func(parts *jobParts) { parts.signal = survivors.Signal })
		case <-drained:
			drained = nil
		case <-k.job.stopped():
			k.survivors.Stop()
			return
		case <-ctx.Done():
			return
		}
	}
}

// Keep watches the Leftover of a command whose supervisor must exit, until nothing is left. It first calls ready.
func Keep(ctx context.Context, left Leftover, spec Spec, host JobHost, ready func(Kept)) {
	r := newRecorder(spec, host, left.Run.Cwd)
	if r.run, r.side = left.Run, left.Side; r.side == nil {
		r.notRecorded = errors.New("no folder took the record of its command")
	}
	k, kept := keep(r, host, nil, left)
	defer k.job.close()
	defer r.close()
	ready(kept)
	k.watch(ctx)
}

// keepLeftover sees to what the command has left, and says so in its reply. It returns a keeper if that is for this process to watch.
func (s *supervisor) keepLeftover(left Leftover, result *Result) (k *keeper) {
	if len(left.Pipes) == 0 && (len(left.Survivors.Started) == 0 || s.stopped.Load() || s.side == nil) {
		return nil
	}
	s.recordAnywhere()
	var kept Kept
	var err error
	if left.Run, left.Side = s.run, s.side; s.caller.HandOff != nil {
		kept, err = s.caller.HandOff(left)
	} else {
		k, kept = keep(s.recorder, s.jobHost, s.job, left)
		s.job = k.job
	}
	if result.BackgroundArtifact = kept.Log.Pointer; kept.IsJob {
		s.run.Job, result.JobID, result.Background = true, s.run.ID, true
	}
	// A process that has its output elsewhere gets no notice, so that the reply stays that of the bare shell.
	if len(left.Pipes) > 0 {
		s.stderr.notices = append(s.stderr.notices, kept.notices(s.run.ID, err)...)
	}
	return k
}
