package client

import (
	"context"
	"errors"
	"time"

	"spillway/daemon/api"
)

// restartGrace is how long a daemon may be away before a wait gives up on it.
const restartGrace = 10 * time.Second

// WaitJob is the route of that name, carried on across a restart of the daemon.
func (c *Client) WaitJob(ctx context.Context, request api.JobWait) (api.Result, error) {
	began := time.Now()
	result, err := Call(ctx, c, api.WaitJob, request)
	for errors.Is(err, api.Unavailable) {
		if !c.awaitReturn(ctx) {
			break
		}
		if request.Wait != nil {
			request.Wait, began = new(max(0, *request.Wait-time.Since(began).Seconds())), time.Now()
		}
		result, err = Call(ctx, c, api.WaitJob, request)
	}
	return result, err
}

// awaitReturn gives whoever stopped the daemon a moment to start their own, before a ping would start one.
func (c *Client) awaitReturn(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, restartGrace)
	defer cancel()
	for {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(time.Second):
		}
		if c.ping(ctx) == nil {
			return true
		}
	}
}
