package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"
)

// A release sets these with -ldflags -X. Any other build takes what the Go tool recorded.
var release, commit string

func version() string {
	name, revision := release, commit
	if build, ok := debug.ReadBuildInfo(); ok {
		name = cmp.Or(name, strings.Trim(build.Main.Version, "()"))
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				revision = cmp.Or(revision, setting.Value)
			}
		}
	}
	return fmt.Sprintf("%s (commit %.12s)", cmp.Or(name, "devel"), cmp.Or(revision, "unknown"))
}
