package opencode

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"spillway/cli/harness"
)

// To open a log, opencode asks for both of these permissions.
const (
	externalPermission = "external_directory"
	readPermission     = "read"
)

// rule gives the paths that match a pattern an action: allow, ask or deny.
type rule struct{ pattern, action string }

// deniedReads names each permission that denies a log. files are the settings in force, weakest first.
func deniedReads(s harness.Setup, files []string) (obstacles []harness.Obstacle) {
	for _, permission := range []string{externalPermission, readPermission} {
		rules := slices.Concat(mergedRules(s, files, "*"), mergedRules(s, files, permission))
		for _, log := range s.ExampleLogs() {
			// opencode matches a folder's absolute path, but a file's path from the top of the repository.
			path := filepath.Dir(log) + "/*"
			if permission == readPermission {
				path, _ = filepath.Rel(workTree(s.Dir), log)
			}
			if actionFor(rules, path) == "deny" {
				obstacles = append(obstacles, harness.Obstacle{
					Problem: "permission." + permission + " denies the files in " + filepath.Dir(log) + ", so the model gets previews and cannot open their logs with the read tool",
					Fix:     "deny only the paths that it must not read", Minor: true,
				})
				break
			}
		}
	}
	return obstacles
}

// workTree is the top of the repository, and outside one the root.
func workTree(dir string) string {
	top := harness.Repository(dir)
	if _, err := os.Stat(filepath.Join(top, ".git")); err != nil {
		return "/"
	}
	return top
}

// mergedRules returns one permission's rules from all the settings.
func mergedRules(s harness.Setup, files []string, permission string) (rules []rule) {
	for _, path := range files {
		rules = merge(rules, harness.ReadSettings(path), permission)
		if path == s.Path && permission == externalPermission {
			// In a dry run, setup's own rules are not in the file yet.
			for _, pattern := range s.Manifest.LogPatterns {
				if indexOf(rules, pattern+"/*") < 0 {
					rules = append(rules, rule{pattern + "/*", "allow"})
				}
			}
		}
	}
	return merge(rules, harness.ParseSettings(os.Getenv(contentVariable)), permission)
}

// merge lays settings over earlier rules as opencode does: a bare action replaces
// them all, a known pattern keeps its place, and a new one goes to the end.
func merge(rules []rule, settings harness.Settings, permission string) []rule {
	if action := settings.Text("permission"); action != "" && permission == "*" {
		return []rule{{"*", action}}
	}
	if action := settings.Text("permission", permission); action != "" {
		return []rule{{"*", action}}
	}
	for _, doc := range settings {
		for _, pattern := range doc.Keys("permission", permission) {
			action := settings.Text("permission", permission, pattern)
			if i := indexOf(rules, pattern); i >= 0 {
				rules[i].action = action
			} else {
				rules = append(rules, rule{pattern, action})
			}
		}
	}
	return rules
}

func indexOf(rules []rule, pattern string) int {
	return slices.IndexFunc(rules, func(r rule) bool { return r.pattern == pattern })
}

// actionFor returns the action of the last rule that matches a path, or "". In a pattern, * matches slashes too.
func actionFor(rules []rule, path string) string {
	home := regexp.QuoteMeta(os.Getenv("HOME"))
	wildcards := strings.NewReplacer(`^~`, "^"+home, `^\$HOME`, "^"+home, `\*`, `.*`, `\?`, `.`)
	for _, r := range slices.Backward(rules) {
		if matches, _ := regexp.MatchString(wildcards.Replace("^"+regexp.QuoteMeta(r.pattern)+"$"), path); matches {
			return r.action
		}
	}
	return ""
}
