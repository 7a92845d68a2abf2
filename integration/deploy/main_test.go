// Package deploy tests the units under a real systemd, sharing with a group, and the packages.
package deploy

import (
	"os"
	"testing"

	"spillway/integration/rig"
)

func TestMain(m *testing.M) {
	if booted() {
		os.Exit(m.Run())
	}
	status := rig.Main(m)
	os.RemoveAll(releaseDir())
	os.Exit(status)
}
