package retrieve

import (
	"context"
	"iter"
	"runtime"
	"sync"
)

// mostWorkers is about where memory, and not the cores, sets a search's speed.
const mostWorkers = 8

// InOrder calls work for each number below count, on every core, and yields the results in order. It works only a few
// ahead of its reader. Once the reader has left, it ends the context that work was given, and waits for that to return.
func InOrder[T any](ctx context.Context, count int, work func(ctx context.Context, i int) T) iter.Seq[T] {
	const ahead = 4
	return func(yield func(T) bool) {
		if count == 1 {
			yield(work(ctx, 0))
			return
		}
		var workers sync.WaitGroup
		defer workers.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		left := make(chan struct{})
		defer close(left)
		results := make([]chan T, min(count, runtime.GOMAXPROCS(0), mostWorkers))
		for first := range results {
			results[first] = make(chan T, ahead)
			workers.Go(func() {
				for i := first; i < count; i += len(results) {
					select {
					case results[first] <- work(ctx, i):
					case <-left:
						return
					}
				}
			})
		}
		for i := range count {
			if !yield(<-results[i%len(results)]) {
				return
			}
		}
	}
}
