package runs

import (
	"io"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/store"
)

// Capture saves and previews output that a caller posted.
func (x *Index) Capture(by store.Actor, from io.Reader, spec spill.Spec) (api.Spilled, error) {
	return spill.Capture(from, spec, ownHost{x, by}, nil)
}

// ownHost lets the daemon write a run's files itself, as a supervisor would.
type ownHost struct {
	*Index
	by store.Actor
}

func (h ownHost) Folders(bool) []logdir.Folder { return []logdir.Folder{h.Home.Logs(h.by.Project)} }

func (h ownHost) Limits() history.Limits { return h.limits(h.by.Project) }

func (h ownHost) Deliver(key logdir.Key) map[string]spill.Delivery {
	stored, _ := h.Adopt(h.by, key) // if it fails, the pointer is the plain file, and a scan tries again
	deliveries := map[string]spill.Delivery{}
	for _, log := range stored.Logs {
		deliveries[log.ID+logdir.Extension] = spill.Delivery{Pointer: log.Path}
	}
	return deliveries
}

// Hurry has nothing to shorten, since we wait for no other daemon.
func (ownHost) Hurry() {}

// Release leaves the run's end to the next scan.
func (ownHost) Release(logdir.Key, logdir.Growth) {}
