// Package deliver brings a supervisor's run to the daemon's index. Each log either
// gets there, now or at a later scan, or its Delivery says why it does not.
package deliver

import (
	"spillway/daemon/launch"
	"spillway/spill"
)

// To returns the way to a daemon for one run.
func To(t launch.Target) spill.Host {
	if t.Guest() {
		return &guest{Target: t, printed: map[string]bool{}, stored: map[string]string{}}
	}
	return &owner{Target: t}
}

// ifItOpens returns a path if it is fit to be printed as a pointer, and otherwise "".
func ifItOpens(path string) string {
	if spill.Opens(path) {
		return path
	}
	return ""
}
