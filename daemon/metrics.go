package daemon

import (
	"bytes"
	"fmt"
	"runtime"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"spillway/store"
)

// metricSet counts since the daemon started. Its labels are routes, codes and project names, never subjects.
type metricSet struct{ *metrics.Set }

func newMetricSet() *metricSet {
	metrics.ExposeMetadata(true)
	return &metricSet{metrics.NewSet()}
}

func (m *metricSet) countRequest(route, outcome string, began time.Time) {
	m.GetOrCreateCounter(`spillway_requests_total{route="` + route + `",outcome="` + outcome + `"}`).Inc()
	m.GetOrCreatePrometheusHistogramExt(`spillway_request_duration_seconds{route="`+route+`"}`,
		[]float64{.001, .005, .025, .1, .5, 2.5, 10, 60}).UpdateDuration(began)
}

func (m *metricSet) add(name, project string, n int64) {
	m.GetOrCreateCounter(fmt.Sprintf("spillway_%s_total{project=%q}", name, project)).AddInt64(n)
}

// The counters that each project has.
const (
	spills       = "spills"
	spilledBytes = "spilled_bytes"
	keptOutBytes = "bytes_kept_out_of_context"
	masks        = "masks"
	evictions    = "log_evictions"
	expirations  = "expirations"
)

func (m *metricSet) countChanges(changes []store.Change) {
	for _, c := range changes {
		switch r := c.New; {
		case c.Cause == store.Evicted:
			m.add(evictions, c.Project, 1)
		case c.Cause == store.Swept:
			m.add(expirations, c.Project, 1)
		case r != nil && r.Log != nil && !r.Running() && (c.Old == nil || c.Old.Running()):
			m.add(spills, c.Project, 1)
			m.add(spilledBytes, c.Project, r.Bytes)
			m.add(keptOutBytes, c.Project, max(0, r.Bytes+r.Log.Dropped-int64(r.Log.Budget)))
			m.add(masks, c.Project, int64(r.Log.Masked))
		}
	}
}

func (d *daemon) writeMetrics(c *call) error {
	gauge := func(name string, value int64) { d.metrics.GetOrCreateGauge("spillway_"+name, nil).Set(float64(value)) }
	for _, listed := range d.store.Projects() {
		d.refresh(listed.Name)
	}
	for _, p := range d.store.Projects() {
		for _, counter := range []string{spills, spilledBytes, keptOutBytes, masks, evictions, expirations} {
			d.metrics.add(counter, p.Name, 0)
		}
		label := fmt.Sprintf("{project=%q}", p.Name)
		gauge("artifacts"+label, p.Usage.Artifacts)
		gauge("artifacts_limit"+label, p.Artifacts.MaxObjects)
		gauge("artifact_bytes"+label, p.Usage.ArtifactBytes)
		gauge("artifact_limit_bytes"+label, p.Artifacts.MaxBytes)
		gauge("logs"+label, p.Usage.Logs)
		gauge("log_bytes"+label, p.Usage.LogBytes)
		gauge("log_limit_bytes"+label, p.Logs.MaxBytes)
	}
	for _, m := range d.mounts.list() {
		var up int64
		if d.mounts.of(m.Project).view != nil {
			up = 1
		}
		gauge(fmt.Sprintf("mounted{project=%q}", m.Project), up)
	}
	free, floor := d.store.Disk()
	gauge("disk_free_bytes", free)
	gauge("disk_floor_bytes", floor)
	gauge("damage_reports", int64(len(d.store.Damage())))
	gauge("commands_in_flight", int64(len(d.gate.commands)))
	gauge("goroutines", int64(runtime.NumGoroutine()))

	var text bytes.Buffer
	d.metrics.WritePrometheus(&text)
	_, err := text.WriteTo(c.stream("text/plain; version=0.0.4; charset=utf-8"))
	return err
}
