package store

import (
	"cmp"
	"fmt"
)

const maxAgeHours = 365 * 24

// ArtifactLimits is a project's allowance for artifacts.
type ArtifactLimits struct {
	MaxObjectBytes int64 `json:"max_object_bytes"`
	MaxBytes       int64 `json:"max_bytes"`
	MaxObjects     int64 `json:"max_objects"`
	MaxAgeHours    int64 `json:"max_age_hours"`
}

// LogLimits is a project's allowance for logs. Writers hold the first; sweeps apply the others.
type LogLimits struct {
	MaxLogBytes int64 `json:"max_log_bytes"`
	MaxBytes    int64 `json:"max_bytes"`
	MaxAgeHours int64 `json:"max_age_hours"`
}

// Usage is what a project holds, including what has expired and is not yet swept.
type Usage struct {
	Artifacts, ArtifactBytes int64
	Logs, LogBytes           int64
}

func (u *Usage) count(r *Record, sign int64) {
	switch {
	case r.IsArtifact():
		u.Artifacts += sign
		u.ArtifactBytes += sign * r.Bytes
	case r.Log != nil && !r.Log.External():
		u.Logs += sign
		u.LogBytes += sign * r.Bytes
	}
}

// SetArtifactLimits removes nothing, even if the project now holds too much.
func (s *Store) SetArtifactLimits(by Actor, l ArtifactLimits) error {
	err := cmp.Or(
		checkRange("max_bytes", l.MaxBytes, 1, 1<<30),
		checkRange("max_object_bytes", l.MaxObjectBytes, 1, min(MaxContent, l.MaxBytes)),
		checkRange("max_objects", l.MaxObjects, 1, 100_000),
		checkRange("max_age_hours", l.MaxAgeHours, 1, maxAgeHours),
	)
	if err != nil {
		return err
	}
	return s.configure(by, "artifact.configure", func(p *Project) { p.Artifacts = l })
}

// SetLogLimits evicts what is over the new total. The new age applies at the next sweep.
func (s *Store) SetLogLimits(by Actor, l LogLimits) error {
	const smallest, largest = 1 << 10, 1 << 50
	err := cmp.Or(
		checkRange("max_bytes", l.MaxBytes, smallest, largest),
		checkRange("max_log_bytes", l.MaxLogBytes, smallest, largest),
		checkRange("max_age_hours", l.MaxAgeHours, 1, maxAgeHours),
	)
	if err != nil {
		return err
	}
	return s.configure(by, "log.configure", func(p *Project) { p.Logs = l })
}

func checkRange(field string, value, low, high int64) error {
	if value < low || value > high {
		return refuse(ErrInvalid, "%s must be from %d to %d, not %d", field, low, high, value)
	}
	return nil
}

// checkAllowance decides whether size bytes may replace old, which is nil for a create.
func (p *project) checkAllowance(old *Record, size int64) error {
	objects, total := p.usage.Artifacts+1, p.usage.ArtifactBytes+size
	if old != nil {
		if size <= old.Bytes {
			return nil
		}
		objects, total = objects-1, total-old.Bytes
	}
	limits := p.Artifacts
	var hit string
	switch {
	case size > limits.MaxObjectBytes:
		hit = fmt.Sprintf("the artifact is %d bytes, and max_object_bytes is %d", size, limits.MaxObjectBytes)
		limits.MaxObjectBytes, limits.MaxBytes = size, min(max(limits.MaxBytes, total), 1<<30)
	case total > limits.MaxBytes:
		hit = fmt.Sprintf("the project would hold %d bytes, and max_bytes is %d", total, limits.MaxBytes)
		limits.MaxBytes = min(2*total, 1<<30)
	case old == nil && objects > limits.MaxObjects:
		hit = fmt.Sprintf("the project would hold %d artifacts, and max_objects is %d", objects, limits.MaxObjects)
		limits.MaxObjects = min(2*objects, 100_000)
	default:
		return nil
	}
	return refuse(ErrCapacity, "%s; to raise it: spillway artifact limits --project %s "+
		"--max-object-bytes %d --max-bytes %d --max-objects %d --max-age-hours %d",
		hit, p.Name, limits.MaxObjectBytes, limits.MaxBytes, limits.MaxObjects, limits.MaxAgeHours)
}
