package observe

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"spillway/spill/shell"
)

// A stage is ended by SIGPIPE only if it has more to write than fits in the pipe once its filter has gone.
// So in front of a filter that may stop early, a tap adds just one page to that room, until the output is bulk.
const (
	page       = 4 << 10
	usualPipe  = 64 << 10
	largePipe  = 1 << 20
	bulkOutput = 1 << 20
)

// Tap stands between a stage and its filter, and copies what goes by. Its results are valid once its Observer is closed.
type Tap struct {
	// FilterLeft is when the filter stopped reading, if it did. Blocked is set if the stage was then waiting to write more.
	FilterLeft time.Time
	Blocked    bool

	in           pipe
	to           io.Writer
	mayStopEarly bool
	began, ended time.Time
	forwarding   sync.WaitGroup
	// kept holds on to what was left in the pipe when we stopped reading it.
	kept int
}

// Used reports whether the stage wrote through the tap.
func (t *Tap) Used() bool { return !t.began.IsZero() }

// Duration is how long the stage ran, if it has reported its end.
func (t *Tap) Duration() time.Duration { return max(0, t.ended.Sub(t.began)) }

// Outlived is for how long the stage ran on after its filter had gone.
func (t *Tap) Outlived() time.Duration {
	if t.FilterLeft.IsZero() {
		return 0
	}
	return max(0, t.ended.Sub(t.FilterLeft))
}

// reopen returns a new descriptor for either end of a pipe that some process has open, or -1.
func reopen(pid string, fd, mode int) int {
	opened, err := unix.Open("/proc/"+pid+"/fd/"+strconv.Itoa(fd), mode|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return -1
	}
	return opened
}

// open takes hold of the pipe to the filter, which the process pid has open.
func (t *Tap) open(pid string, stop int) bool {
	if _, err := strconv.Atoi(pid); err != nil || t.Used() {
		return false
	}
	out := reopen(pid, shell.FilterFD, unix.O_WRONLY)
	// The tap is still empty, so any other answer means that this is no pipe, or that a sandbox forbids the call.
	if _, err := unix.Tee(t.in.read, out, 1, unix.SPLICE_F_NONBLOCK); !errors.Is(err, unix.EAGAIN) {
		closeAll(&out)
		return false
	}
	t.began, t.kept = time.Now(), -1
	t.forwarding.Go(func() {
		if !t.forward(out, stop) {
			// With no reader, the stage gets its SIGPIPE as it would have. A write end keeps what it had printed.
			t.kept = reopen("self", t.in.read, unix.O_WRONLY)
			full := []unix.PollFd{{Fd: int32(t.kept), Events: unix.POLLOUT}}
			ready, err := unix.Poll(full, 0)
			t.Blocked = err == nil && ready == 0 && t.kept >= 0
		}
		closeAll(&t.in.read, &out)
	})
	return true
}

func resize(fd, size int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, size) }

// forward passes the stage's output to the filter, and reports whether it got to the end. tee(2) does that without
// a copy, and only then are the same bytes read, so nothing waits in our memory that the filter has not been offered.
func (t *Tap) forward(out, stop int) bool {
	// Another goroutine saves one piece while we pass on the next.
	const buffers = 16
	full, empty := make(chan []byte, buffers), make(chan []byte, buffers)
	for range buffers {
		empty <- nil
	}
	t.forwarding.Go(func() {
		for piece := range full {
			_, _ = t.to.Write(piece)
			empty <- piece
		}
	})
	defer close(full)
	if t.mayStopEarly {
		resize(out, page)
	}
	for total := int64(0); ; {
		n, err := unix.Tee(t.in.read, out, largePipe/4, unix.SPLICE_F_NONBLOCK)
		if n == 0 {
			return true
		}
		if err != nil {
			if !t.await(unix.PollFd{Fd: int32(t.in.read), Events: unix.POLLIN}, out, stop) ||
				!t.await(unix.PollFd{Fd: int32(out), Events: unix.POLLOUT}, out, stop) {
				return false
			}
			continue
		}
		piece := slices.Grow((<-empty)[:0], int(n))[:n]
		_, _ = unix.Read(t.in.read, piece) // those bytes are there, and we are the only reader
		full <- piece
		if total < bulkOutput && total+n >= bulkOutput {
			t.grow(out)
		}
		total += n
	}
}

// grow makes room for bulk output.
func (t *Tap) grow(out int) {
	if t.mayStopEarly {
		resize(out, usualPipe)
		return
	}
	resize(t.in.read, largePipe)
	resize(out, largePipe)
}

// await waits for an event. It returns false if the filter has gone, or the line has ended.
func (t *Tap) await(event unix.PollFd, out, stop int) bool {
	events := []unix.PollFd{event, {Fd: int32(out)}, {Fd: int32(stop)}}
	_, err := unix.Poll(events, -1)
	if events[1].Revents != 0 {
		t.FilterLeft = time.Now()
	}
	return (err == nil || errors.Is(err, unix.EINTR)) && events[1].Revents == 0 && events[2].Revents == 0
}

func (t *Tap) close() {
	closeAll(&t.in.write)
	if t.forwarding.Wait(); t.Used() && t.kept >= 0 {
		rest, buffer := reopen("self", t.kept, unix.O_RDONLY), make([]byte, largePipe)
		if n, _ := unix.Read(rest, buffer); n > 0 {
			_, _ = t.to.Write(buffer[:n])
		}
		closeAll(&rest, &t.kept)
	}
	closeAll(&t.in.read)
}
