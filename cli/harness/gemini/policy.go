package gemini

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"spillway/cli/harness"
	"spillway/spill"
)

// Gemini CLI obeys the matching rule of the highest rank: that of its source, plus its own priority of 0 to 999.
// Its built-in rule that allows read_file ranks below all of these.
const (
	extensionRank = 2000
	userRank      = 4000
	adminRank     = 5000
)

// rule is a [[rule]] of a policy file, or a setting that Gemini CLI turns into one.
type rule struct {
	ToolName    any // a name, or a list of them
	Decision    string
	Priority    int
	ArgsPattern string
	// With any of these, the rule is for other tools.
	McpName, CommandPrefix, CommandRegex, ToolAnnotations any
	// With any of these, the rule holds only in some conversations, and a hook cannot tell which kind it is in.
	Modes                 []string
	Interactive, Subagent any

	source string
}

// readBlockedBy names the setting or the policy file that keeps read_file from delivering a file unasked, or returns "".
// The model would then get a refusal in place of its command's result, so in doubt the answer is that it is blocked.
func (h gemini) readBlockedBy(dir, file string, flags policyFlags) string {
	settings := harness.ReadSettings(h.settingsFor(dir)...)
	isRead := func(tool string) bool { return tool == readTool || tool == "ReadFileTool" || tool == "ReadFile" }
	if slices.ContainsFunc(settings.Union("tools", "exclude"), isRead) {
		return "the setting tools.exclude"
	}
	if settings.Get("tools", "core") != nil && !slices.ContainsFunc(settings.List("tools", "core"), isRead) {
		return "the setting tools.core"
	}
	winner := rule{Decision: "allow"}
	for _, r := range h.rules(settings, dir, flags) {
		if r.matches(file) && (r.Priority > winner.Priority || r.Priority == winner.Priority && r.Decision != "allow") {
			winner = r
		}
	}
	if winner.Decision == "allow" {
		return ""
	}
	return winner.source
}

func (h gemini) rules(settings harness.Settings, dir string, flags policyFlags) []rule {
	fromSetting := func(key, decision string, priority int) rule {
		return rule{ToolName: settings.Get("tools", key), Decision: decision, Priority: userRank + priority, source: "the setting tools." + key}
	}
	rules := []rule{fromSetting("core", "allow", 250), fromSetting("allowed", "allow", 300), fromSetting("confirmationRequired", "ask_user", 350)}
	extensions, _ := filepath.Glob(filepath.Join(h.userDir(), "extensions/*/policies"))
	// A folder's own .gemini/policies is missing here because Gemini CLI does not read it.
	for rank, paths := range map[int][]string{
		extensionRank: extensions,
		userRank:      firstList(flags.user, settings.Union("policyPaths"), []string{filepath.Join(h.userDir(), "policies")}),
		adminRank:     append(firstList(flags.admin, settings.Union("adminPolicyPaths")), systemDir+"/policies"),
	} {
		for _, path := range paths {
			if path = spill.ExpandHome(os.ExpandEnv(path)); !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			rules = append(rules, readPolicies(path, rank)...)
		}
	}
	return rules
}

func firstList(lists ...[]string) []string {
	for _, list := range lists {
		if len(list) > 0 {
			return list
		}
	}
	return nil
}

// readPolicies reads a policy file, or a folder of them. Like Gemini CLI, it skips one that does not parse.
func readPolicies(path string, rank int) (rules []rule) {
	files := []string{path}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		files = append(files, filepath.Join(path, entry.Name()))
	}
	for _, file := range files {
		var policy struct{ Rule []rule }
		if text, _ := harness.ReadFile(file); !strings.HasSuffix(file, ".toml") || toml.Unmarshal(text, &policy) != nil {
			continue
		}
		for _, r := range policy.Rule {
			r.Priority, r.source = rank+r.Priority, "the policy "+file
			rules = append(rules, r)
		}
	}
	return rules
}

// matches reports whether the rule decides on a read of the file. If that depends on what we cannot know, only a rule that blocks it does.
func (r rule) matches(file string) bool {
	tools, isList := r.ToolName.([]any)
	if !isList {
		tools = []any{r.ToolName}
	}
	if !slices.Contains(tools, any(readTool)) && !slices.Contains(tools, any("*")) ||
		r.McpName != nil || r.CommandPrefix != nil || r.CommandRegex != nil || r.ToolAnnotations != nil {
		return false
	}
	// The pattern is JavaScript's, which has more than Go's. It is matched against JSON with a NUL around each argument.
	pattern, err := regexp.Compile(r.ArgsPattern)
	if err == nil && !pattern.MatchString("{\x00\"file_path\":"+strconv.Quote(file)+"\x00}") {
		return false
	}
	if slices.Equal(r.Modes, []string{"plan"}) { // no command runs in that mode
		return false
	}
	certain := err == nil && len(r.Modes) == 0 && r.Interactive == nil && r.Subagent == nil
	return certain || r.Decision != "allow"
}
