package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"spillway/spill/history"
)

// DefaultProject always exists.
const DefaultProject = "default"

const maxRetentionDays = 36_500

// Project is a project's settings.
type Project struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	// RetentionDays caps how long anything is kept; 0 sets no cap.
	RetentionDays int64          `json:"retention_days"`
	Artifacts     ArtifactLimits `json:"artifacts"`
	Logs          LogLimits      `json:"logs"`
}

// ProjectStatus is a project's settings and what it holds.
type ProjectStatus struct {
	Project
	Usage Usage
}

func defaultProject(name string, now time.Time) Project {
	logs := history.DefaultLimits()
	return Project{
		Name:      name,
		Created:   now,
		Artifacts: ArtifactLimits{MaxObjectBytes: 256 << 10, MaxBytes: 16 << 20, MaxObjects: 128, MaxAgeHours: 720},
		Logs:      LogLimits{MaxLogBytes: logs.MaxLogBytes, MaxBytes: logs.MaxBytes, MaxAgeHours: int64(logs.MaxAge.Hours())},
	}
}

// lifetime is the shorter of an allowance's age and the project's retention.
func (p Project) lifetime(hours int64) time.Duration {
	if p.RetentionDays > 0 {
		hours = min(hours, 24*p.RetentionDays)
	}
	return time.Duration(hours) * time.Hour
}

// LogLifetime is how long a finished log is kept.
func (p Project) LogLifetime() time.Duration { return p.lifetime(p.Logs.MaxAgeHours) }

// CheckProjectName refuses a name that does not match [a-z][a-z0-9_]{0,62}.
func CheckProjectName(name string) error {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	if name == "" || len(name) > 63 || !strings.Contains(letters, name[:1]) || strings.Trim(name, letters+"0123456789_") != "" {
		return refuse(ErrInvalid, "the project name %q does not match [a-z][a-z0-9_]{0,62}", name)
	}
	return nil
}

// CreateProject creates the actor's project, with the default limits.
func (s *Store) CreateProject(by Actor, retentionDays int64) error {
	if err := CheckProjectName(by.Project); err != nil {
		return err
	}
	if err := checkRange("retention_days", retentionDays, 0, maxRetentionDays); err != nil {
		return err
	}
	return s.write(func(b *batch) error {
		if b.projects[by.Project] != nil {
			return refuse(ErrConflict, "project %s exists already", by.Project)
		}
		b.addProject(by.Project, retentionDays)
		b.audit(by, "project.create", 1)
		return nil
	})
}

func ensureDefaultProject(b *batch) error {
	if b.projects[DefaultProject] == nil {
		b.addProject(DefaultProject, 0)
	}
	return nil
}

func (b *batch) addProject(name string, retentionDays int64) {
	settings := defaultProject(name, b.now)
	settings.RetentionDays = retentionDays
	b.projects[name], b.cloned[name] = newProject(settings), true
	b.edits = append(b.edits, plain(projectKey(name), settings))
}

// SetRetention applies to artifacts created from now on, and to every log.
func (s *Store) SetRetention(by Actor, days int64) error {
	if err := checkRange("retention_days", days, 0, maxRetentionDays); err != nil {
		return err
	}
	return s.configure(by, "project.retention", func(p *Project) { p.RetentionDays = days })
}

func (s *Store) configure(by Actor, operation string, change func(*Project)) error {
	return s.writeAndEvict(by.Project, "", func(b *batch, p *project) error {
		change(&p.Project)
		b.edits = append(b.edits, plain(projectKey(p.Name), p.Project))
		b.audit(by, operation, 1)
		return nil
	})
}

// Project returns one project's settings and usage.
func (s *Store) Project(name string) (ProjectStatus, error) {
	p, err := s.currentProject(name)
	if err != nil {
		return ProjectStatus{}, err
	}
	return ProjectStatus{p.Project, p.usage}, nil
}

// CheckProject refuses a project that does not exist. Unlike Project, it never waits for the mounts.
func (s *Store) CheckProject(name string) error {
	_, err := s.state.Load().project(name)
	return err
}

// Projects returns every project, by name.
func (s *Store) Projects() []ProjectStatus {
	st := s.current()
	var all []ProjectStatus
	for _, name := range slices.Sorted(maps.Keys(st.projects)) {
		all = append(all, ProjectStatus{st.projects[name].Project, st.projects[name].usage})
	}
	return all
}

// Damage describes what the store found damaged when it opened.
func (s *Store) Damage() []string {
	st := s.state.Load()
	found := slices.Clone(st.faults)
	for _, name := range slices.Sorted(maps.Keys(st.projects)) {
		if n := len(st.projects[name].damaged); n > 0 {
			found = append(found, fmt.Sprintf("%d of project %s's records are damaged and cannot be read", n, name))
		}
	}
	return found
}
