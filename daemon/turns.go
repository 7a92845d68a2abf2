package daemon

import (
	"context"
	"sync"

	"github.com/google/uuid"
)

// ownTurns is how many turns each credential has that no other can take.
const ownTurns = 2

// spillTurns bounds how many small spills are captured at once. Whatever its budget, each keeps
// about 1.5 MiB: the pages that its preview will choose from, and its masker's tables.
type spillTurns struct {
	// Each channel has an item for each turn that is taken.
	shared chan struct{}
	mu     sync.Mutex
	own    map[uuid.UUID]chan struct{}
}

func newSpillTurns(shared int) *spillTurns {
	return &spillTurns{shared: make(chan struct{}, shared), own: map[uuid.UUID]chan struct{}{}}
}

func (t *spillTurns) ownOf(credential uuid.UUID) chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.own[credential] == nil {
		t.own[credential] = make(chan struct{}, ownTurns)
	}
	return t.own[credential]
}

// take waits for a turn until ctx ends. A free one is taken even after that, so that a body that was cut off is still saved.
func (t *spillTurns) take(ctx context.Context, credential uuid.UUID) (release func(), err error) {
	own := t.ownOf(credential)
	for _, turns := range []chan struct{}{own, t.shared} {
		select {
		case turns <- struct{}{}:
			return func() { <-turns }, nil
		default:
		}
	}
	select {
	case own <- struct{}{}:
		return func() { <-own }, nil
	case t.shared <- struct{}{}:
		return func() { <-t.shared }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
