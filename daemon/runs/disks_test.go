package runs

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"spillway/spill/logdir"
)

func TestHungDiskHoldsFewCallsAndIsNotWaitedForTwice(t *testing.T) {
	t.Parallel()
	var d disks
	var made, late atomic.Int64
	folder, back := logdir.Folder(t.TempDir()), make(chan struct{})
	ask := func(folder logdir.Folder, wait time.Duration) error {
		_, err := onDisk(&d, folder, patience{wait: wait}, func() (int, error) {
			made.Add(1)
			<-back
			return 0, nil
		}, func(int) { late.Add(1) })
		return err
	}
	var callers sync.WaitGroup
	for range 10 * callsPerQueue {
		callers.Go(func() { equal(t, "given up", errors.Is(ask(folder, 50*time.Millisecond), ErrDiskHung), true) })
	}
	callers.Wait()
	blocked := len(d.queue(folder, brief).slots)
	equal(t, "another folder there has no time left", d.queue(folder+"/sub", brief).timeLeft(patience{wait: 50 * time.Millisecond}) <= 0, true)
	_, err := onDisk(&d, "/proc", needed, func() (int, error) { return 0, nil }, nil)
	equal(t, "another disk", err, nil)

	close(back)
	for late.Load() < int64(blocked) {
		time.Sleep(time.Millisecond)
	}
	equal(t, "few calls were made", made.Load() <= callsPerQueue, true)
	equal(t, "once it is back", ask(folder, time.Minute), nil)
}
