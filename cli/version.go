package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"
)

// version is what the Go tool recorded of the checkout: its tag or a pseudo-version, and its commit.
func version() string {
	var name, revision string
	if build, ok := debug.ReadBuildInfo(); ok {
		name = strings.Trim(build.Main.Version, "()")
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				revision = setting.Value
			}
		}
	}
	return fmt.Sprintf("%s (commit %.12s)", cmp.Or(name, "devel"), cmp.Or(revision, "unknown"))
}
