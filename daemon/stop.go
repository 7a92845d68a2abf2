package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"spillway/daemon/fleet"
	"spillway/store"
)

// shutdownGrace is how long requests in flight may take to finish.
const shutdownGrace = 2 * time.Second

// drainGrace is how much longer they may take to notice that their connections are closed.
const drainGrace = 3 * time.Second

func (d *daemon) isStopping() bool {
	select {
	case <-d.stopping:
		return true
	default:
		return false
	}
}

// isFault tells a daemon that cannot go on from one that was asked to stop.
func isFault(cause error) bool {
	return errors.Is(cause, errDataDirGone) || errors.Is(cause, store.ErrFailed) || errors.Is(cause, fleet.ErrCannotJoin)
}

// endRequests closes the socket, and gives the requests in flight a moment.
func (d *daemon) endRequests(server *http.Server) {
	close(d.stopping)
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		server.Close()
	}
	if d.fleet != nil {
		d.fleet.EndFetches()
	}
	d.drain()
}

// drain waits for the requests in flight, but not for one that a hung disk holds in the kernel. The store refuses that one if it ever wakes.
func (d *daemon) drain() {
	drained := make(chan struct{})
	go func() {
		d.gate.drain()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(drainGrace):
		d.Logger.Warn("stopping with a request that has not ended")
	}
}

// stopFleet tells `spillway stop` what is left undone. For a host that will not be back, runs that are left are an error.
func (d *daemon) stopFleet() (lost error) {
	left := d.fleet.Stop()
	switch {
	case d.fleet.ForgetOnStop && left.Unshipped+left.Running > 0:
		lost = fmt.Errorf("lost with the data directory: runs not known to be shipped whole %d, commands that still ran %d", left.Unshipped, left.Running)
		d.Home.SayLastWords(lost.Error())
	case left.Unshipped > 0:
		d.Home.SayLastWords(fmt.Sprintf("runs that are not shipped stay on this host until the daemon is back: %d; `spillway sync` waits for them", left.Unshipped))
	}
	if left.NotSignedOff != nil {
		d.Logger.Warn("cannot tell the fleet of this stop, so the host will count as silent", "error", left.NotSignedOff)
		if d.fleet.ForgetOnStop {
			d.Home.SayLastWords("the fleet was not told of this stop, so its erasures may wait for this host: see `spillway host list`")
		}
	}
	if evicted := d.fleet.LostLogs(); evicted > 0 { // the metric that counts them ends with the daemon
		d.Logger.Warn("a limit has removed logs before they were shipped", "logs", evicted)
	}
	return lost
}
