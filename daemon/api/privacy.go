package api

import "time"

// The sections of an export or an erasure.
const (
	ArtifactSection = "agent_artifact"
	LogSection      = "agent_log"
	RunSection      = "agent_run"
)

// MaxSources is how many ids a Selector may hold.
const MaxSources = 10_000

// Selector has exactly one of its fields set.
type Selector struct {
	Subject string   `json:"data_subject_id,omitempty"`
	Sources []string `json:"source_observation_ids,omitempty"`
}

// ExportedArtifact is a row of an export's artifact section.
type ExportedArtifact struct {
	Scope      string    `json:"scope"`
	ID         string    `json:"artifact_id"`
	Source     string    `json:"source_observation_id"`
	Subject    string    `json:"data_subject_id"`
	Kind       string    `json:"kind"`
	Name       string    `json:"name"`
	Version    string    `json:"version"`
	AuthoredBy string    `json:"authored_by"`
	CreatedAt  time.Time `json:"created_at"`
	UpdatedAt  time.Time `json:"updated_at"`
	// Content is `\x` and lower-case hex. A tar leaves it out, and holds the bytes as a file.
	Content string `json:"content,omitempty"`
}

// Erasure asks for what a Selector picks to be destroyed. Its Reason is not kept.
type Erasure struct {
	Selector
	Reason string `json:"reason,omitempty"`
}

// ErasureReply counts by section.
type ErasureReply struct {
	Selector
	Scope       string         `json:"scope"`
	RequestID   string         `json:"request_id"`
	CompletedAt time.Time      `json:"completed_at"`
	Deleted     map[string]int `json:"deleted"`
	Residual    map[string]int `json:"residual"`
	Clean       bool           `json:"clean"`
	// ResidualPaths, for the owner, names up to 100 files that could not be removed.
	ResidualPaths []string `json:"residual_paths,omitempty"`
	// ResidualHosts, for the owner, names up to 100 hosts of a fleet that have such files. The paths are those of the host that was asked.
	ResidualHosts []string `json:"residual_hosts,omitempty"`
	// UnconfirmedHosts counts those of a fleet that may hold copies, and have not said that they removed them. The owner gets up to 100 of their names.
	UnconfirmedHosts int      `json:"unconfirmed_hosts,omitempty"`
	UnconfirmedNames []string `json:"unconfirmed_host_names,omitempty"`
}

// AuditQuery selects a page of audit entries, oldest first.
type AuditQuery struct {
	After string `json:"after,omitempty"`
}

// AuditEntry records one write.
type AuditEntry struct {
	ID         string    `json:"entry_id"`
	Operation  string    `json:"operation"`
	Principal  string    `json:"principal"`
	Project    string    `json:"project"`
	Magnitude  int64     `json:"magnitude"`
	OccurredAt time.Time `json:"occurred_at"`
}

// AuditPage has Next only if there are more.
type AuditPage struct {
	Entries []AuditEntry `json:"entries"`
	Next    *Cursor      `json:"next,omitempty"`
}
