package shim

import (
	"context"
	"fmt"
	"time"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/launch"
	"spillway/spill"
	"spillway/spill/logdir"
)

// The daemon hears of a guest's job only once it has ended. Until then these go to its side record.

const guestJobPoll = 50 * time.Millisecond

// WaitJob waits for a job of the target's, wherever its logs are. The request must set Wait.
func WaitJob(ctx context.Context, t launch.Target, daemon *client.Client, request api.JobWait) (spill.Result, error) {
	if folder, running := guestJob(t, request.ID); running {
		live := folder.Path(logdir.Name(logdir.Stdout, request.ID))
		if request.Until != "" {
			return spill.Result{}, fmt.Errorf("until needs the owner's token while a job runs; search its live log, %s", live)
		}
		waiting, cancel := context.WithTimeout(ctx, api.Seconds(*request.Wait))
		defer cancel()
		if !awaitUpload(waiting, folder, request.ID) {
			result := spill.StillRunning(request.ID)
			result.StdoutArtifact = live
			return result, ctx.Err()
		}
	}
	return daemon.WaitJob(ctx, request)
}

// KillJob stops a job of the target's, wherever its logs are.
func KillJob(ctx context.Context, t launch.Target, daemon *client.Client, job api.JobRef) (spill.Result, error) {
	folder, running := guestJob(t, job.ID)
	if !running {
		return client.Call(ctx, daemon, api.KillJob, job)
	}
	if err := folder.AskToStop(logdir.Name(logdir.Stdout, job.ID)); err != nil && !logdir.Gone(err) {
		return spill.Result{}, err
	}
	return WaitJob(ctx, t, daemon, api.JobWait{JobRef: job, Wait: new(2 * launch.Patience.Seconds())})
}

func guestJob(t launch.Target, id string) (folder logdir.Folder, running bool) {
	if name := logdir.Name(logdir.Stdout, id); t.Guest() && logdir.IsName(name) {
		for folder := range (&guest{Target: t}).Folders {
			if _, running, _ := folder.Describe(name); running {
				return folder, true
			}
		}
	}
	return "", false
}

// awaitUpload reports whether the job has ended. Its side record goes with the upload, which may fail.
func awaitUpload(ctx context.Context, folder logdir.Folder, id string) (ended bool) {
	for lastRan := time.Now(); ; time.Sleep(guestJobPoll) {
		_, running, err := folder.Describe(logdir.Name(logdir.Stdout, id))
		if running {
			lastRan = time.Now()
		}
		if err != nil || time.Since(lastRan) > launch.Patience || running && ctx.Err() != nil {
			return !running
		}
	}
}
