// Package observe is the supervisor's end of a line that package shell has instrumented.
// It collects the stages' statuses, and carries tapped output on to its filter.
package observe

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"spillway/spill/shell"
)

// pipe is a pair of descriptors that never block.
type pipe struct{ read, write int }

// Observer watches one line.
type Observer struct {
	// Text is the line to run.
	Text string
	// Taps holds the tap of each stage that has one, by the stage's index.
	Taps map[int]*Tap

	reports *os.File
	// The shell writes to report and reads from answer. Closing the write end of stop ends every tap.
	report, answer, stop pipe
	// tapping is the index of the stage that writes through its tap now, or -1.
	tapping    atomic.Int64
	statuses   map[int]int
	listening  sync.WaitGroup
	endReports sync.Once
}

// Start gets ready for a line, whose tapped stages write to what sink returns. It returns nil if the line is to run as written.
func Start(line *shell.Line, sink func(stage int) io.Writer) *Observer {
	// This is our pid as /proc has it, which may be another namespace's.
	self, err := os.Readlink("/proc/self")
	var made []pipe
	newPipe := func() (p pipe) {
		var ends [2]int
		if err == nil {
			if err = unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err == nil {
				p = pipe{ends[0], ends[1]}
				made = append(made, p)
			}
		}
		return p
	}
	path := func(p pipe) string { return fmt.Sprintf("/proc/%s/fd/%d", self, p.read) }
	o := &Observer{Taps: map[int]*Tap{}, report: newPipe(), answer: newPipe(), stop: newPipe(), statuses: map[int]int{}}
	paths := shell.Paths{Report: path(o.report), Answer: path(o.answer), Taps: map[int]string{}}
	for i, stage := range line.Stages {
		if stage.Tap != nil {
			o.Taps[i] = &Tap{in: newPipe(), to: sink(i), mayStopEarly: stage.Tap.MayStopEarly}
			paths.Taps[i] = path(o.Taps[i].in)
		}
	}
	var ok bool
	if o.Text, ok = line.Instrument(paths); !ok || err != nil {
		for _, p := range made {
			closeAll(&p.read, &p.write)
		}
		return nil
	}
	o.tapping.Store(-1)
	o.reports = os.NewFile(uintptr(o.report.read), "reports")
	o.listening.Go(o.listen)
	return o
}

// closeAll closes descriptors that are still open, and marks them as closed.
func closeAll(fds ...*int) {
	for _, fd := range fds {
		if *fd >= 0 {
			unix.Close(*fd)
			*fd = -1
		}
	}
}

// listen reads reports until an empty line, which only Statuses writes.
func (o *Observer) listen() {
	for lines := bufio.NewScanner(o.reports); lines.Scan() && lines.Text() != ""; {
		words := append(strings.Fields(lines.Text()), "", "", "")
		stage, _ := strconv.Atoi(words[0])
		tap := o.Taps[stage]
		if words[1] == "tap" {
			answer := "\n"
			if tap != nil && tap.open(words[2], o.stop.read) {
				answer = "ok\n"
				o.tapping.Store(int64(stage))
			}
			_, _ = unix.Write(o.answer.write, []byte(answer))
			continue
		}
		status, err := strconv.Atoi(words[1])
		if err == nil {
			o.statuses[stage] = status
		}
		if tap != nil {
			// By now the stage has opened the tap, or never will, so the end of its output can be told.
			closeAll(&tap.in.write)
			if err == nil {
				tap.ended = time.Now()
				o.tapping.Store(-1)
			}
		}
	}
}

// Tapping returns the stage that writes through its tap now. Pipelines run one after another, so there is at most one.
func (o *Observer) Tapping() (stage int, ok bool) {
	stage = int(o.tapping.Load())
	return stage, stage >= 0
}

// Statuses returns what the stages have reported so far, by index, and takes no more reports.
// Call it before stopping a line, because a stage that is being killed reports nonsense.
func (o *Observer) Statuses() map[int]int {
	o.endReports.Do(func() {
		_, _ = unix.Write(o.report.write, []byte("\n"))
		o.listening.Wait()
	})
	return o.statuses
}

// Close passes on the last of what the tapped stages printed. The line must have ended.
func (o *Observer) Close() {
	o.Statuses()
	closeAll(&o.stop.write)
	for _, tap := range o.Taps {
		tap.close()
	}
	o.reports.Close()
	closeAll(&o.report.write, &o.answer.read, &o.answer.write, &o.stop.read)
}
