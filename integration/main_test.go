// Package integration tests the built binary, with real mounts, sockets and processes.
package integration

import (
	"os"
	"testing"

	"spillway/integration/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }
