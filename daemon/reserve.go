package daemon

import (
	"bytes"
	"context"
	"io"
	"time"

	"spillway/daemon/api"
	"spillway/spill"
)

// This file is how a call gets its part of the memory allowance. It does so at most once, and holds that until it has replied.

const (
	memoryWait = 30 * time.Second
	// relayWait is longer, because a command that has run cannot simply be asked for again.
	relayWait = 5 * time.Minute
)

// reserveToMake waits for the memory with which to make a reply of at most some size.
func (d *daemon) reserveToMake(c *call, size int) error {
	pool := d.gate.memory.poolFor(size)
	if pool == nil || size > spill.MaxBudget { // the route refuses such a budget
		return nil
	}
	leave, ok := pool.queue(c.credential.ID)
	if !ok {
		return api.RateLimited.Errorf("this credential has %d requests waiting for memory, which is the limit; a smaller max_output_size needs less", maxWaiting)
	}
	defer leave()
	return d.reserve(c, pool, costToMake(size), memoryWait)
}

// reserveToRelay waits for the memory for a command's reply, which its supervisor holds meanwhile.
func (d *daemon) reserveToRelay(c *call, size int) error {
	if pool := d.gate.memory.poolFor(size); pool != nil {
		return d.reserve(c, pool, costToRelay(size), relayWait)
	}
	return nil
}

// reserveForOutput is reserveToMake for a body that streams output, which it returns.
// A body that is short, or has hardly begun, holds no memory whatever its budget.
func (d *daemon) reserveForOutput(c *call, budget int) (io.Reader, error) {
	const hardlyBegun = 16 << 10
	if length := c.request.ContentLength; length >= 0 {
		budget = int(min(int64(budget), length))
	}
	if budget <= smallReply {
		if c.request.ContentLength > hardlyBegun {
			d.paceSmallSpill(c, budget)
		}
		return c.output(), nil
	}
	// An error is left for the next read, so that what came before it is kept.
	output := &stickyReader{from: c.output()}
	start, _ := io.ReadAll(io.LimitReader(output, hardlyBegun))
	if output.err == nil {
		if err := d.reserveToMake(c, budget); err != nil {
			return nil, err
		}
	}
	return io.MultiReader(bytes.NewReader(start), output), nil
}

// paceSmallSpill makes a burst of spills take turns, since each keeps about 2 MiB whatever its budget. It is only for a body of known
// length, which will soon have come: a live stream would hold its turn for as long as its command runs. After memoryWait it goes ahead anyway.
func (d *daemon) paceSmallSpill(c *call, budget int) {
	ctx, cancel := context.WithTimeout(c.ctx(), memoryWait)
	defer cancel()
	c.releaseMemory, _ = d.gate.memory.smallSpills.take(ctx, c.credential.ID, costToMake(budget))
}

// stickyReader repeats its reader's first error.
type stickyReader struct {
	from io.Reader
	err  error
}

func (r *stickyReader) Read(p []byte) (n int, _ error) {
	if r.err == nil {
		n, r.err = r.from.Read(p)
	}
	return n, r.err
}

func (d *daemon) reserve(c *call, pool *memoryPool, cost int64, longest time.Duration) (err error) {
	ctx, cancel := context.WithTimeout(c.ctx(), longest)
	defer cancel()
	c.releaseMemory, err = pool.take(ctx, c.credential.ID, cost)
	switch {
	case err != nil && d.isStopping():
		return errStopping()
	case err != nil:
		return api.RateLimited.Errorf("other large replies held the daemon's memory for %v; a smaller max_output_size needs less", longest)
	case !c.authenticated():
		return errRevoked()
	}
	return nil
}

// release gives back what the call has reserved.
func (c *call) release() {
	if c.releaseMemory != nil {
		c.releaseMemory()
	}
}
