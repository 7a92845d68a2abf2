package daemon

import (
	"context"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"spillway/spill"
)

// The sizes of a reply that decide how it waits for memory.
const (
	// smallReply and less takes nothing from a pool: it costs about what any request does.
	smallReply = 128 << 10
	// mediumReply and less has a pool of its own, so that it never queues behind a large one.
	mediumReply = 1 << 20
)

// replyOverhead is what any reply costs in buffers.
const replyOverhead = 2 << 20

// costToMake is the memory that it takes to make a reply of some size: the output that is kept, its cleaned text, and the reply.
func costToMake(size int) int64 { return int64(size)*7/2 + replyOverhead }

// costToRelay is the memory for a reply that a supervisor has made.
func costToRelay(size int) int64 { return int64(size) + replyOverhead }

// memoryAllowance bounds the memory of spills, and of the requests that need more of it for a larger max_output_size.
type memoryAllowance struct {
	medium, large *memoryPool
	// liveSpills is for those with a small reply whose bodies stream, which may take for ever.
	// finiteSpills is for those whose length is known, so that they never queue behind those.
	liveSpills, finiteSpills *spillTurns
}

func newMemoryAllowance() *memoryAllowance {
	// A credential whose largest spill has stalled can still get its commands' replies, and leaves room for another's largest.
	largest := costToMake(spill.MaxBudget)
	share := largest + costToRelay(2*spill.MaxBudget+smallReply)
	return &memoryAllowance{
		medium:       newMemoryPool(40<<20, 30<<20),
		large:        newMemoryPool(share+largest, share),
		liveSpills:   newSpillTurns(32),
		finiteSpills: newSpillTurns(16),
	}
}

// poolFor returns nil for a reply that need not wait.
func (a *memoryAllowance) poolFor(size int) *memoryPool {
	switch {
	case size <= smallReply:
		return nil
	case size <= mediumReply:
		return a.medium
	}
	return a.large
}

// memoryPool lends memory, first come first served. A request queues for its credential's
// share before it queues for the pool, so one credential's backlog is not ahead of another's request.
type memoryPool struct {
	total     *semaphore.Weighted
	shareSize int64

	mu     sync.Mutex
	shares map[uuid.UUID]*memoryShare
}

// memoryShare is one credential's part of a pool.
type memoryShare struct {
	*semaphore.Weighted
	// places has an item for each request that waits, and may be refused.
	places chan struct{}
}

// maxWaiting is for each credential in each pool.
const maxWaiting = 64

func newMemoryPool(size, shareSize int64) *memoryPool {
	return &memoryPool{total: semaphore.NewWeighted(size), shareSize: shareSize, shares: map[uuid.UUID]*memoryShare{}}
}

func (p *memoryPool) shareOf(credential uuid.UUID) *memoryShare {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shares[credential] == nil {
		p.shares[credential] = &memoryShare{semaphore.NewWeighted(p.shareSize), make(chan struct{}, maxWaiting)}
	}
	return p.shares[credential]
}

// queue takes a place among a credential's waiting requests, if there is one.
func (p *memoryPool) queue(credential uuid.UUID) (leave func(), ok bool) {
	places := p.shareOf(credential).places
	select {
	case places <- struct{}{}:
		return func() { <-places }, true
	default:
		return nil, false
	}
}

// take waits for memory until ctx ends. A request takes all that it needs at once, so two cannot wait for each other.
func (p *memoryPool) take(ctx context.Context, credential uuid.UUID, bytes int64) (release func(), err error) {
	share := p.shareOf(credential)
	bytes = min(bytes, p.shareSize)
	if err := share.Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	if err := p.total.Acquire(ctx, bytes); err != nil {
		share.Release(bytes)
		return nil, err
	}
	return func() {
		p.total.Release(bytes)
		share.Release(bytes)
	}, nil
}
