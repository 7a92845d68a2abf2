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

	"spillway/daemon/api"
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

func (m *metricSet) countSpills(changes []store.Change) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range changes {
		if r := c.New; r != nil && r.Log != nil && !r.Running() && (c.Old == nil || c.Old.Running()) {
			p := m.projects[c.Project]
			p.spills++
			p.spilled += r.Bytes
			p.keptOut += max(0, r.Bytes+r.Log.Dropped-int64(r.Log.Budget))
			p.masks += int64(r.Log.Masked)
			m.projects[c.Project] = p
		}
	}
}

// countRemovals is for one host's store. In a fleet, a removal counts on the host that makes it in the database.
func (m *metricSet) countRemovals(changes []store.Change) {
	for _, c := range changes {
		if c.Cause != "" {
			m.countRemoved(c.Project, c.Cause, 1)
		}
	}
}

func (m *metricSet) countRemoved(project string, cause store.Cause, count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.projects[project]
	if cause == store.Evicted {
		p.evictions += int64(count)
	} else {
		p.expirations += int64(count)
	}
	m.projects[project] = p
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

func (d *daemon) projectMetrics(p store.ProjectStatus, o overview) []projectMetric {
	d.metrics.mu.Lock()
	counts := d.metrics.projects[p.Name]
	d.metrics.mu.Unlock()
	metrics := []projectMetric{
		{"spills_total", "counter", "Logs saved.", counts.spills},
		{"spilled_bytes_total", "counter", "Bytes saved as logs.", counts.spilled},
		{"bytes_kept_out_of_context_total", "counter", "Bytes of output beyond their previews' budgets.", counts.keptOut},
		{"masks_total", "counter", "Secrets masked in logs.", counts.masks},
		{"log_evictions_total", "counter", "Logs removed to make room.", counts.evictions},
		{"expirations_total", "counter", "Artifacts and logs removed for their age.", counts.expirations},
		{"artifacts_limit", "gauge", "Artifacts allowed.", p.Artifacts.MaxObjects},
		{"artifact_limit_bytes", "gauge", "Bytes of artifacts allowed.", p.Artifacts.MaxBytes},
		{"log_limit_bytes", "gauge", "Bytes of logs allowed.", p.Logs.MaxBytes},
		{"damaged_logs", "gauge", "Logs that are no longer what was saved; see spillway status.", int64(len(o.damagedLogs[p.Name]))},
		{"mounted", "gauge", "1 if the project is mounted.", oneIf(d.mounts.of(p.Name).view != nil)},
	}
	if !o.usageKnown {
		return metrics
	}
	return append(metrics,
		projectMetric{"artifacts", "gauge", "Artifacts held.", p.Usage.Artifacts},
		projectMetric{"artifact_bytes", "gauge", "Bytes of artifacts held.", p.Usage.ArtifactBytes},
		projectMetric{"logs", "gauge", "Logs held.", p.Usage.Logs},
		projectMetric{"log_bytes", "gauge", "Bytes of logs held.", p.Usage.LogBytes},
	)
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func (d *daemon) writeFleetMetrics(w io.Writer, f api.FleetStatus) {
	family(w, "database_up", "gauge", "1 if the fleet's database answers.")("", oneIf(f.DatabaseError == ""))
	if f.Bucket != "" {
		family(w, "bucket_up", "gauge", "1 if the fleet's bucket answers.")("", oneIf(f.BucketError == ""))
	}
	if f.DatabaseError == "" {
		family(w, "hosts", "gauge", "Hosts in the fleet.")("", f.Hosts)
		family(w, "hosts_running", "gauge", "Hosts that were heard from in the last 30 s, and have not stopped.")("", f.RunningHosts)
	}
	family(w, "unshipped_runs", "gauge", "Finished runs that this host has yet to ship.")("", f.Unshipped.Runs)
	family(w, "unshipped_logs", "gauge", "Their logs.")("", f.Unshipped.Logs)
	family(w, "unshipped_bytes", "gauge", "Bytes of those logs.")("", f.Unshipped.Bytes)
	family(w, "logs_lost_unshipped_total", "counter", "Logs that a limit removed before they were shipped.")("", d.fleet.LostLogs())
	family(w, "database_rollbacks_total", "counter", "Signs that the fleet's database has gone back to an earlier state.")("", d.fleet.Rollbacks())
}

func (d *daemon) writeMetrics(c *call) error {
	_ = d.runs.Scan() // if it fails, the counts are a little behind
	var text bytes.Buffer
	d.metrics.writeRequests(&text)

	o := d.overview(c.ctx(), "")
	values := make([][]projectMetric, len(o.projects))
	for i, p := range o.projects {
		values[i] = d.projectMetrics(p, o)
	}
	for row, metric := range values[0] {
		sample := family(&text, metric.name, metric.kind, metric.help)
		for i, p := range o.projects {
			sample(fmt.Sprintf("{project=%q}", p.Name), values[i][row].value)
		}
	}
	if o.fleet != nil {
		d.writeFleetMetrics(&text, *o.fleet)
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
