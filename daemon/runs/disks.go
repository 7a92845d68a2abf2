package runs

import (
	"errors"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spillway/spill/logdir"
	"spillway/store"
)

// ErrDiskHung means that a call to the disk of a spill_dir has not returned in time. It may still take effect.
var ErrDiskHung = errors.New("its disk does not answer")

// callsPerQueue bounds the threads that a hung disk can hold, since a blocked system call cannot be cancelled.
const callsPerQueue = 8

// patience is how long a caller waits for a disk, and in which of the disk's queues.
type patience struct {
	wait  time.Duration
	queue string
}

var (
	// needed is for a request that cannot succeed without the file, and brief for everyone else.
	needed = patience{wait: 5 * time.Second}
	brief  = patience{wait: 500 * time.Millisecond}
	// wholeFiles is for syncs and checksums. Those are slow on a sound disk too, which must not make it seem hung to others.
	wholeFiles = patience{wait: brief.wait, queue: "whole files"}
	// unresolved is for a path that may lead through a link to another disk, whose hanging says nothing of this one.
	unresolved = patience{wait: needed.wait, queue: "unresolved"}
)

// disks keeps the daemon from waiting long for the disk of a spill_dir, which is the caller's choice and may be a hung network mount.
type disks struct {
	mounts mountTable
	mu     sync.Mutex
	queues map[queueKey]*diskQueue
	// answeredLate is set when a call that was overdue returns.
	answeredLate atomic.Bool
}

type queueKey struct {
	mountID int
	queue   string
}

type diskQueue struct {
	slots chan struct{}
	mu    sync.Mutex
	// started holds when each call in flight began, oldest first.
	started []time.Time
}

func (d *disks) queue(folder logdir.Folder, p patience) *diskQueue {
	key := queueKey{d.mounts.idOf(string(folder)), p.queue}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.queues == nil {
		d.queues = map[queueKey]*diskQueue{}
	}
	if d.queues[key] == nil {
		d.queues[key] = &diskQueue{slots: make(chan struct{}, callsPerQueue)}
	}
	return d.queues[key]
}

// timeLeft counts from the oldest call in flight, so that the wait for a hung disk is paid once, and not by every caller.
func (q *diskQueue) timeLeft(p patience) time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.started) == 0 {
		return p.wait
	}
	return p.wait - time.Since(q.started[0])
}

// begin notes a call that has taken a slot. Its end gives the slot back.
func (q *diskQueue) begin() (end func() time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	began := time.Now()
	q.started = append(q.started, began)
	return func() time.Duration {
		q.mu.Lock()
		defer q.mu.Unlock()
		i := slices.Index(q.started, began)
		q.started = slices.Delete(q.started, i, i+1)
		<-q.slots
		return time.Since(began)
	}
}

// onDisk makes a call that touches folder, and gives up with ErrDiskHung. The call then goes on
// alone, so it may share no variable with its caller. If it succeeds after all, late gets its result.
func onDisk[T any](d *disks, folder logdir.Folder, p patience, call func() (T, error), late func(T)) (none T, _ error) {
	hung := &fs.PathError{Op: "reach", Path: string(folder), Err: ErrDiskHung}
	q := d.queue(folder, p)
	left := q.timeLeft(p)
	if left <= 0 {
		return none, hung
	}
	timeout := time.NewTimer(left)
	defer timeout.Stop()
	select {
	case q.slots <- struct{}{}:
	case <-timeout.C:
		return none, hung
	}

	type result struct {
		value T
		err   error
	}
	answer, abandoned, end := make(chan result), make(chan struct{}), q.begin()
	go func() {
		value, err := call()
		took := end()
		select {
		case answer <- result{value, err}:
		case <-abandoned:
			if err == nil && late != nil {
				late(value)
			}
		}
		if took >= brief.wait && p.queue == brief.queue {
			d.answeredLate.Store(true)
		}
	}()
	select {
	case r := <-answer:
		return r.value, r.err
	case <-timeout.C:
		close(abandoned)
		return none, hung
	}
}

// onDiskOf is onDisk for a log's folder. The daemon's own folders it trusts to answer, as it does its store.
func onDiskOf[T any](x *Index, log *store.Record, p patience, call func() (T, error), late func(T)) (T, error) {
	if !log.Log.External() {
		return call()
	}
	return onDisk(&x.disks, x.folder(log), p, call, late)
}

// DiskReturned reports whether a hung disk has answered since it was last asked, so that removals there are worth another try.
func (x *Index) DiskReturned() bool { return x.disks.answeredLate.Swap(false) }
