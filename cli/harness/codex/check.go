package codex

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"spillway/cli/harness"
	"spillway/daemon/home"
)

// mainTool is the one without which the server runs no commands.
const mainTool = "execute_command"

func (codex) Program(text []byte) (string, error) {
	_, server, err := splitServer(string(text))
	command, _ := server["command"].(string)
	// A server of this name may also be the user's own program.
	if args, _ := server["args"].([]any); len(args) == 0 || args[0] != "mcp" {
		return "", err
	}
	return command, err
}

func (h codex) Obstacles(s harness.Setup) (obstacles []harness.Obstacle) {
	files := h.Files().UserPaths()
	top := harness.Repository(s.Dir)
	switch level := trustLevel(files[0], top); {
	case level == "trusted":
		for _, folder := range harness.FromTop(s.Dir) {
			files = append(files, filepath.Join(folder, ".codex/config.toml"))
		}
	case s.Repository != "" && s.Path != files[0] && home.Within(s.Dir, s.Repository):
		return []harness.Obstacle{{
			Problem: fmt.Sprintf("Codex does not read %s until it trusts %s", s.Path, top),
			Fix:     "trust the project when Codex asks, or run `codex exec --trust` there, or set up without --here", Minor: level == "", Unused: true,
		}}
	}
	if !slices.Contains(files, s.Path) {
		return s.NotRead()
	}
	// Codex merges the files' tables key by key.
	values, from := map[string]any{}, map[string]string{}
	for _, path := range files {
		_, server := readSettings(path)
		for key, value := range server {
			values[key], from[key] = value, path
		}
	}
	takeOut := func(key, effect string) {
		obstacles = append(obstacles, harness.Obstacle{Problem: fmt.Sprintf("%s under %s in %s %s", key, header, from[key], effect), Fix: "take it out there"})
	}
	if values["enabled"] == false {
		takeOut("enabled", "turns the server off")
	}
	if only, set := values["enabled_tools"].([]any); set && !slices.Contains(only, any(mainTool)) {
		takeOut("enabled_tools", "leaves out "+mainTool)
	}
	if off, _ := values["disabled_tools"].([]any); slices.Contains(off, any(mainTool)) {
		takeOut("disabled_tools", "turns off "+mainTool)
	}
	if other := from["command"]; slices.Index(files, other) > slices.Index(files, s.Path) {
		if text, _ := harness.ReadFile(other); !strings.Contains(string(text), marker) {
			takeOut("command", "takes precedence")
		}
	}
	return obstacles
}

// readSettings takes a file that cannot be read for an empty one, since that is for Codex to report.
func readSettings(path string) (rest, server map[string]any) {
	text, _ := harness.ReadFile(path)
	rest, server, _ = splitServer(string(text))
	return rest, server
}

// trustLevel is what the user's settings say of a repository, or "". Trust in a folder above it does not count.
func trustLevel(settings, top string) string {
	rest, _ := readSettings(settings)
	projects, _ := rest["projects"].(map[string]any)
	for _, folder := range []string{top, harness.MainCheckout(top)} {
		for path, project := range projects {
			table, _ := project.(map[string]any)
			if level, set := table["trust_level"].(string); set && home.Resolve(path) == home.Resolve(folder) {
				return level
			}
		}
	}
	return ""
}
