package claude

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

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
		for _, rule := range harness.ReadSettings(path).List("permissions", "deny") {
			if denied := deniedLogs(rule, s.ExampleLogs()); denied != "" {
				obstacles = append(obstacles, harness.Obstacle{
					Problem: rule + " in " + path + " denies the Read tool " + denied + ", so the model gets previews and cannot open their logs with it",
					Fix:     "deny only the paths that it must not read", Minor: true,
				})
			}
		}
	}
	return obstacles
}

// deniedLogs says in words which of the logs a deny rule covers, or returns "".
// It knows the patterns that start at the root, with //, or at the home directory, with ~/.
func deniedLogs(rule string, logs []string) string {
	if rule == "Read" || rule == "Read(*)" {
		return "every file"
	}
	var start string
	pattern, found := strings.CutPrefix(rule, "Read(//")
	if !found {
		if pattern, found = strings.CutPrefix(rule, "Read(~/"); !found {
			return ""
		}
		start = filepath.Clean(os.Getenv("HOME"))
	}
	// As in a .gitignore, * stays within one name, ** does not, and a folder stands for all that is below it.
	wildcards := strings.NewReplacer(`\*\*/`, `(.*/)?`, `\*\*`, `.*`, `\*`, `[^/]*`, `\?`, `[^/]`)
	pattern = wildcards.Replace(regexp.QuoteMeta(strings.TrimSuffix(strings.TrimSuffix(pattern, ")"), "/")))
	for _, log := range logs {
		if matches, _ := regexp.MatchString("^"+regexp.QuoteMeta(start)+"/"+pattern+"(/|$)", log); matches {
			return "the files in " + filepath.Dir(log)
		}
	}
	return ""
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
