package daemon

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"spillway/store"
)

// The text format is written here, because every wrapped command would pay for
// the start-up of a metrics library. Labels are routes, codes and project names:
// never subjects, and nothing that needs escaping.

// metricSet counts since the daemon started.
type metricSet struct {
	mu       sync.Mutex
	routes   map[string]*routeCounts
	projects map[string]projectCounts
}

type routeCounts struct {
	outcomes map[string]int64
	// within counts the requests that took at most each of latencyBounds.
	within  [len(latencyBounds)]int64
	count   int64
	seconds float64
}

var latencyBounds = [...]float64{.001, .005, .025, .1, .5, 2.5, 10, 60}

type projectCounts struct{ spills, spilled, keptOut, masks, evictions, expirations int64 }

func newMetricSet() *metricSet {
	return &metricSet{routes: map[string]*routeCounts{}, projects: map[string]projectCounts{}}
}

func (m *metricSet) countRequest(route, outcome string, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.routes[route] == nil {
		m.routes[route] = &routeCounts{outcomes: map[string]int64{}}
	}
	r := m.routes[route]
	r.outcomes[outcome]++
	r.count++
	r.seconds += took.Seconds()
	for i, bound := range latencyBounds {
		if took.Seconds() <= bound {
			r.within[i]++
		}
	}
}

func (m *metricSet) countChanges(changes []store.Change) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range changes {
		p := m.projects[c.Project]
		switch r := c.New; {
		case c.Cause == store.Evicted:
			p.evictions++
		case c.Cause == store.Swept:
			p.expirations++
		case r != nil && r.Log != nil && !r.Running() && (c.Old == nil || c.Old.Running()):
			p.spills++
			p.spilled += r.Bytes
			p.keptOut += max(0, r.Bytes+r.Log.Dropped-int64(r.Log.Budget))
			p.masks += int64(r.Log.Masked)
		}
		m.projects[c.Project] = p
	}
}

// family begins a metric, and returns the function that writes its samples.
func family(w io.Writer, name, kind, help string) func(labels string, value any) {
	fmt.Fprintf(w, "# HELP spillway_%s %s\n# TYPE spillway_%[1]s %[3]s\n", name, help, kind)
	return func(labels string, value any) { fmt.Fprintf(w, "spillway_%s%s %v\n", name, labels, value) }
}

func (m *metricSet) writeRequests(w io.Writer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	routes := slices.Sorted(maps.Keys(m.routes))
	sample := family(w, "requests_total", "counter", "Requests, by route and by error code or ok.")
	for _, route := range routes {
		for _, outcome := range slices.Sorted(maps.Keys(m.routes[route].outcomes)) {
			sample(fmt.Sprintf("{route=%q,outcome=%q}", route, outcome), m.routes[route].outcomes[outcome])
		}
	}
	sample = family(w, "request_duration_seconds", "histogram", "Time to answer a request.")
	for _, route := range routes {
		r := m.routes[route]
		for i, bound := range latencyBounds {
			sample(fmt.Sprintf("_bucket{route=%q,le=%q}", route, strconv.FormatFloat(bound, 'f', -1, 64)), r.within[i])
		}
		sample(fmt.Sprintf(`_bucket{route=%q,le="+Inf"}`, route), r.count)
		sample(fmt.Sprintf("_sum{route=%q}", route), r.seconds)
		sample(fmt.Sprintf("_count{route=%q}", route), r.count)
	}
}

type projectMetric struct {
	name, kind, help string
	value            int64
}

func (d *daemon) projectMetrics(p store.ProjectStatus) []projectMetric {
	d.metrics.mu.Lock()
	counts := d.metrics.projects[p.Name]
	d.metrics.mu.Unlock()
	var mounted int64
	if d.mounts.of(p.Name).view != nil {
		mounted = 1
	}
	return []projectMetric{
		{"spills_total", "counter", "Logs saved.", counts.spills},
		{"spilled_bytes_total", "counter", "Bytes saved as logs.", counts.spilled},
		{"bytes_kept_out_of_context_total", "counter", "Bytes of output beyond their previews' budgets.", counts.keptOut},
		{"masks_total", "counter", "Secrets masked in logs.", counts.masks},
		{"log_evictions_total", "counter", "Logs removed to make room.", counts.evictions},
		{"expirations_total", "counter", "Artifacts and logs removed for their age.", counts.expirations},
		{"artifacts", "gauge", "Artifacts held.", p.Usage.Artifacts},
		{"artifacts_limit", "gauge", "Artifacts allowed.", p.Artifacts.MaxObjects},
		{"artifact_bytes", "gauge", "Bytes of artifacts held.", p.Usage.ArtifactBytes},
		{"artifact_limit_bytes", "gauge", "Bytes of artifacts allowed.", p.Artifacts.MaxBytes},
		{"logs", "gauge", "Logs held.", p.Usage.Logs},
		{"log_bytes", "gauge", "Bytes of logs held.", p.Usage.LogBytes},
		{"log_limit_bytes", "gauge", "Bytes of logs allowed.", p.Logs.MaxBytes},
		{"damaged_logs", "gauge", "Logs that are no longer what was saved; see spillway status.", int64(len(d.runs.DamagedLogs(p.Name)))},
		{"mounted", "gauge", "1 if the project is mounted.", mounted},
	}
}

func (d *daemon) writeMetrics(c *call) error {
	_ = d.runs.Scan() // if it fails, the counts are a little behind
	var text bytes.Buffer
	d.metrics.writeRequests(&text)

	projects := d.store.Projects()
	values := make([][]projectMetric, len(projects))
	for i, p := range projects {
		values[i] = d.projectMetrics(p)
	}
	for row, metric := range values[0] {
		sample := family(&text, metric.name, metric.kind, metric.help)
		for i, p := range projects {
			sample(fmt.Sprintf("{project=%q}", p.Name), values[i][row].value)
		}
	}

	free, floor := d.store.Disk()
	family(&text, "disk_free_bytes", "gauge", "Free space on the data directory's disk.")("", free)
	family(&text, "disk_floor_bytes", "gauge", "Free space below which writes are refused.")("", floor)
	family(&text, "damage_reports", "gauge", "Kinds of damage found at start; see spillway status.")("", len(d.store.Damage()))
	family(&text, "commands_in_flight", "gauge", "Commands waiting for their replies.")("", len(d.gate.commands))
	family(&text, "goroutines", "gauge", "Goroutines in the daemon.")("", runtime.NumGoroutine())
	_, err := text.WriteTo(c.stream("text/plain; version=0.0.4; charset=utf-8"))
	return err
}
