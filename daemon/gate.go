package daemon

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"spillway/daemon/api"
)

// The limits on clients.
const (
	maxHeaderBytes = 64 << 10
	headerTimeout  = 10 * time.Second
	// bodyTimeout is for the whole of a JSON request, and replyTimeout for the whole of a JSON reply.
	bodyTimeout  = 30 * time.Second
	replyTimeout = 30 * time.Second
	// discardTimeout is for the rest of a body that was refused.
	discardTimeout = 5 * time.Second
	// stallTimeout is for each piece of a streamed reply, and silenceTimeout for each piece of streamed output.
	stallTimeout   = 5 * time.Minute
	silenceTimeout = time.Hour
	idleTimeout    = 2 * time.Minute
	// maxInFlight is for each credential, so that no client can use up another's share.
	maxInFlight = 512
	maxCommands = 256
)

// gate counts the requests in flight, and the memory that they hold.
type gate struct {
	mu       sync.Mutex
	inFlight map[uuid.UUID]int
	closed   bool
	all      sync.WaitGroup
	commands chan struct{}
	memory   *memoryAllowance
	spills   atomic.Int32
}

func newGate() *gate {
	return &gate{inFlight: map[uuid.UUID]int{}, commands: make(chan struct{}, maxCommands), memory: newMemoryAllowance()}
}

func (g *gate) enter(credential uuid.UUID) (leave func(), err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.closed:
		return nil, errStopping()
	case g.inFlight[credential] >= maxInFlight:
		return nil, api.RateLimited.Errorf("this credential has %d requests in flight, which is the limit", maxInFlight)
	}
	g.inFlight[credential]++
	g.all.Add(1)
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.inFlight[credential]--
		g.all.Done()
	}, nil
}

func (g *gate) enterCommand() (leave func(), err error) {
	select {
	case g.commands <- struct{}{}:
		return func() { <-g.commands }, nil
	default:
		return nil, api.RateLimited.Errorf("%d commands are waiting for their replies, which is the limit", maxCommands)
	}
}

// enterSpill reports whether so many spills are in flight that this one should do without its queues, which take up to 8 MiB.
func (g *gate) enterSpill() (leave func(), serial bool) {
	const mostWithQueues = 2
	return func() { g.spills.Add(-1) }, g.spills.Add(1) > mostWithQueues
}

// drain returns once no request can still touch the store.
func (g *gate) drain() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.all.Wait()
}

func errStopping() error { return api.Unavailable.Errorf("the daemon is stopping; try again") }
