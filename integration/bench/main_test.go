// Package bench measures the built binary. Each benchmark runs its baseline beside it, in turns, and reports the ratio.
package bench

import (
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"spillway/integration/rig"
)

var (
	scale  = flag.Int("scale", 1, "multiply each benchmark's size")
	corpus = flag.String("corpus", "", "a file of real logs to repeat, in place of made-up ones")
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

// compare runs two measurements in turns, and reports their medians and the ratio.
func compare(b *testing.B, turns int, baseline, ours func() time.Duration) {
	var theirs, own []time.Duration
	for range turns {
		theirs, own = append(theirs, baseline()), append(own, ours())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(theirs).Seconds()*1000, "baseline-ms")
	b.ReportMetric(median(own).Seconds()*1000, "ms")
	b.ReportMetric(float64(median(own))/float64(median(theirs)), "ratio")
}

// running makes a measurement of a program.
func running(b *testing.B, command func() *exec.Cmd) func() time.Duration {
	return func() time.Duration {
		cmd := command()
		return timed(func() { rig.Check(b, cmd.Run()) })
	}
}

// memoryMiB reads a figure from a process's status, or 0 if it has gone.
func memoryMiB(pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), field+":")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib)
	return kib / 1024
}

// watchMemory samples such a figure for as long as the process lives, and returns a function that gives its peak.
func watchMemory(pid int, field string) (peak func() float64) {
	var highest atomic.Int64
	go func() {
		for mib := memoryMiB(pid, field); mib > 0; mib = memoryMiB(pid, field) {
			highest.Store(max(highest.Load(), int64(math.Ceil(mib))))
			time.Sleep(50 * time.Millisecond)
		}
	}()
	return func() float64 { return float64(highest.Load()) }
}
