// Package jobs waits for and stops a job on behalf of its caller. The daemon hears of a guest's job only
// once it has ended, so until then this goes to the job's side record.
package jobs

import (
	"context"
	"fmt"
	"time"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/deliver"
	"spillway/daemon/launch"
	"spillway/spill"
	"spillway/spill/logdir"
)

const guestJobPoll = 50 * time.Millisecond

// Wait waits for a job of the target's, wherever its logs are. The request must set Wait.
func Wait(ctx context.Context, t launch.Target, daemon *client.Client, request api.JobWait) (spill.Result, error) {
	if key, running := guestJob(t, request.ID); running {
		live := key.Folder.Path(logdir.Name(logdir.Stdout, request.ID))
		if request.Until != "" {
			return spill.Result{}, fmt.Errorf("until needs the owner's token while a job runs; search its live log, %s", live)
		}
		waiting, cancel := context.WithTimeout(ctx, spill.Seconds(*request.Wait))
		defer cancel()
		if !awaitEnd(waiting, daemon, key) {
			result := spill.StillRunning(request.ID)
			result.StdoutArtifact = live
			return result, ctx.Err()
		}
	}
	return daemon.WaitJob(ctx, request)
}

// Kill stops a job of the target's, wherever its logs are.
func Kill(ctx context.Context, t launch.Target, daemon *client.Client, job api.JobRef) (spill.Result, error) {
	key, running := guestJob(t, job.ID)
	if !running {
		return client.Call(ctx, daemon, api.KillJob, job)
	}
	if err := key.AskToStop(); err != nil && !logdir.Gone(err) {
		return spill.Result{}, err
	}
	return Wait(ctx, t, daemon, api.JobWait{JobRef: job, Wait: new(2 * launch.Patience.Seconds())})
}

func guestJob(t launch.Target, id string) (key logdir.Key, running bool) {
	if !t.Guest() {
		return key, false
	}
	if folder, ok := deliver.GuestFolder(t); ok {
		for _, key := range folder.Pending() {
			if key.ID == id {
				side, _ := key.Read()
				return key, side.Live && side.Run.Job
			}
		}
	}
	return key, false
}

// awaitEnd reports whether the job has ended, and the daemon has heard of it or had its time to.
func awaitEnd(ctx context.Context, daemon *client.Client, key logdir.Key) (ended bool) {
	for lastRan := time.Now(); time.Since(lastRan) < launch.Patience; time.Sleep(guestJobPoll) {
		side, err := key.Read()
		if err != nil {
			break
		}
		if side.Live && side.Run.End == nil {
			if lastRan = time.Now(); ctx.Err() != nil {
				return false
			}
		} else if uploaded(context.WithoutCancel(ctx), daemon, key.ID) {
			break
		}
	}
	return true
}

func uploaded(ctx context.Context, daemon *client.Client, id string) bool {
	result, err := client.Call(ctx, daemon, api.WaitJob, api.JobWait{JobRef: api.JobRef{ID: id}, Wait: new(0.0)})
	return err == nil && !result.Running
}
