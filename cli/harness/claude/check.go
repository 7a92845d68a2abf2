package claude

import (
	"path/filepath"
	"slices"

	"spillway/cli/harness"
)

const managedDir = "/etc/claude-code"

func (claude) Program(text []byte) (string, error) {
	return harness.LauncherAt(text, "env", prefixVariable)
}

// Trial is a line that is no tool call, so it is run as it is.
func (claude) Trial() []string { return []string{"true"} }

func (h claude) Obstacles(s harness.Setup) []harness.Obstacle {
	files := h.settingsFor(s.Dir)
	if !slices.Contains(files, s.Path) {
		unread := s.NotRead()
		unread[0].Fix = "run `spillway setup claude --here` in " + harness.MainCheckout(harness.Repository(s.Dir)) + ", which covers the whole repository and its work trees"
		return unread
	}
	obstacles := s.Overridden(files, "env", prefixVariable)
	for _, path := range files {
		if harness.ReadSettings(path).Lists("Read", "permissions", "deny") {
			obstacles = append(obstacles, harness.Obstacle{
				Problem: path + " denies the Read tool, so the model gets previews and cannot open their logs with it",
				Fix:     "deny only the paths that it must not read", Minor: true,
			})
		}
	}
	return obstacles
}

// settingsFor lists the files that Claude Code reads when it is started in dir, weakest first.
// Of a repository's two files, only the local one counts in a subfolder too, and only that of the main checkout.
func (h claude) settingsFor(dir string) []string {
	dropIns, _ := filepath.Glob(managedDir + "/managed-settings.d/*.json")
	return slices.Concat(h.Files().UserPaths(), []string{
		filepath.Join(dir, ".claude/settings.json"), filepath.Join(dir, ".claude/settings.local.json"),
		filepath.Join(harness.MainCheckout(harness.Repository(dir)), ".claude/settings.local.json"), managedDir + "/managed-settings.json",
	}, dropIns)
}
