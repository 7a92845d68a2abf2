package gemini

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spillway/cli/harness"
	"spillway/cli/harness/jsonc"
	"spillway/daemon/home"
	"spillway/spill/logdir"
)

const systemDir = "/etc/gemini-cli"

// userDir holds the user's settings, policies and list of trusted folders.
func (h gemini) userDir() string { return filepath.Join(h.Files().UserDir, ".gemini") }

// settingsFor lists the files that Gemini CLI reads when it is started in dir, weakest first. With no dir, it leaves out the folder's own.
func (h gemini) settingsFor(dir string) []string {
	system := cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), systemDir+"/settings.json")
	files := []string{cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(system), "system-defaults.json"))}
	files = append(files, h.Files().UserPaths()...)
	if dir != "" {
		files = append(files, filepath.Join(dir, settingsFile))
	}
	return append(files, system)
}

func (gemini) Program(text []byte) (string, error) {
	doc, err := jsonc.Parse(text)
	if err != nil {
		return "", err
	}
	var launchers []string
	groups, _ := doc.Get("hooks", "AfterTool").([]any)
	for _, group := range groups {
		fields, _ := group.(map[string]any)
		hooks, _ := fields["hooks"].([]any)
		for _, hook := range hooks {
			fields, _ := hook.(map[string]any)
			command, _ := fields["command"].(string)
			if _, quoted, _ := strings.Cut(command, " || "); harness.LauncherIn(quoted) != "" {
				launchers = append(launchers, unquote(quoted))
			}
		}
	}
	return harness.PreferOwn(launchers), nil
}

// unquote undoes spill.Quote.
func unquote(word string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(word, "'"), "'"), `'\''`, "'")
}

func (gemini) Trial() []string { return nil }

func (h gemini) Obstacles(s harness.Setup) (obstacles []harness.Obstacle) {
	files := h.settingsFor(s.Dir)
	if !slices.Contains(files, s.Path) {
		return s.NotRead()
	}
	obstacles = h.distrust(s)
	switchedOff := ""
	for _, path := range files {
		settings := harness.ReadSettings(path)
		if on, set := settings.Get("hooksConfig", "enabled").(bool); set && on {
			switchedOff = ""
		} else if set {
			switchedOff = path
		}
		if settings.Lists(hookName, "hooksConfig", "disabled") {
			obstacles = append(obstacles, harness.Obstacle{Problem: "hooksConfig.disabled in " + path + " lists the hook", Fix: "take " + hookName + " out of that list"})
		}
	}
	if switchedOff != "" {
		obstacles = append(obstacles, harness.Obstacle{Problem: "hooksConfig.enabled in " + switchedOff + " turns all hooks off", Fix: "set it to true"})
	}
	example := filepath.Join(previewDir(filepath.Join(h.userDir(), "tmp", filepath.Base(s.Dir))).logDir("0"), logdir.Name(logdir.Reply, "0"))
	if by := h.readBlockedBy(s.Dir, example, policyFlags{}); by != "" {
		obstacles = append(obstacles, harness.Obstacle{
			Problem: by + " denies " + readTool + " or makes it ask, so the hook leaves every result as it is",
			Fix:     "allow " + readTool + " for the files below " + filepath.Join(h.userDir(), "tmp"),
		})
	}
	return obstacles
}

// distrust reports a folder that Gemini CLI does not trust. It runs no hook there, not even one from the user's own settings.
func (h gemini) distrust(s harness.Setup) []harness.Obstacle {
	const variable = "GEMINI_CLI_TRUST_WORKSPACE"
	problem := "Gemini CLI runs no hook in " + s.Dir
	switch {
	case os.Getenv("GEMINI_RESTRICTED_MODE") == "true" || os.Getenv(variable) == "false":
		return []harness.Obstacle{{Problem: problem + ", since the environment tells it to trust no folder", Fix: "unset GEMINI_RESTRICTED_MODE and " + variable}}
	case os.Getenv(variable) == "true" || harness.ReadSettings(h.settingsFor("")...).Get("security", "folderTrust", "enabled") == false:
		return nil
	}
	list := cmp.Or(os.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(h.userDir(), "trustedFolders.json"))
	switch trustLevel(list, s.Dir) {
	case "TRUST_FOLDER", "TRUST_PARENT":
		return nil
	case "DO_NOT_TRUST":
		return []harness.Obstacle{{Problem: problem + ", which " + list + " marks as not trusted", Fix: "trust it with /permissions in Gemini CLI"}}
	}
	fix := "trust it when Gemini CLI asks, or set " + variable + "=true"
	if s.Repository != "" {
		fix += "; --skip-trust is not enough, since it does not load a folder's settings"
	}
	return []harness.Obstacle{{Problem: problem + " until it trusts that folder", Fix: fix, Minor: true}}
}

// trustLevel returns what the list says of a folder, or "". As in Gemini CLI, the rule with the longest path wins.
func trustLevel(list, dir string) string {
	rules, _ := harness.ReadSettings(list).Get().(map[string]any)
	longest, found := "", ""
	for path, value := range rules {
		level, _ := value.(string)
		covered := path
		if level == "TRUST_PARENT" {
			covered = filepath.Dir(path)
		}
		if len(path) > len(longest) && home.Within(home.Resolve(dir), home.Resolve(covered)) {
			longest, found = path, level
		}
	}
	return found
}
