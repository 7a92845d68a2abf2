package deliver

import (
	"context"
	"time"
)

// briefly is how long a command waits for a daemon when no log of its own depends on it, or when it is in a hurry.
const briefly = time.Second

// patience bounds a run's waits for its daemon.
type patience struct {
	hurried context.Context
	hurry   func()
}

func newPatience() (p patience) {
	p.hurried, p.hurry = context.WithCancel(context.Background())
	return p
}

func (p patience) Hurry() { p.hurry() }

// wait returns the context for one request. It allows the usual time for an answer, or less in a hurry, and the time for a transfer.
func (p patience) wait(usual, transfer time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(context.Background(), usual+transfer)
	context.AfterFunc(p.hurried, func() { time.AfterFunc(briefly+transfer, cancel) })
	return ctx, cancel
}
