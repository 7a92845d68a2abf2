package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

// cpuTime is what the box's processes have used so far.
func cpuTime(box *rig.Box) (total time.Duration) {
	for pid := range box.Processes() {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		for _, thread := range threads {
			text, _ := os.ReadFile(thread)
			var used time.Duration
			_, _ = fmt.Fscan(strings.NewReader(string(text)), &used)
			total += used
		}
	}
	return total
}

// BenchmarkIdleJobs reports the share of a core that the daemon takes alone, and with 100 jobs that print nothing.
func BenchmarkIdleJobs(b *testing.B) {
	box := rig.New(b)
	box.Serve()
	percentOfCore := func() float64 {
		const settle, span = 3 * time.Second, 30 * time.Second
		time.Sleep(settle)
		before := cpuTime(box)
		time.Sleep(span)
		return 100 * float64(cpuTime(box)-before) / float64(span)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(percentOfCore(), "baseline-%")
	var jobs []string
	for range 100 * *scale {
		jobs = append(jobs, rig.JSON[api.Result](box, "run", "--wait", "0", "--", "sleep", "600").JobID)
	}
	b.ReportMetric(percentOfCore(), "%")
	for _, job := range jobs {
		box.Must("job", "kill", job)
	}
}
