package setup

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"spillway/cli/setup/jsonc"
	"spillway/spill"
)

// Folders are where pointers can lie. None holds a token, a key or the database.
type Folders struct {
	// Logs has the plain files, and Temp stands in where that cannot be written.
	Logs   string
	Temp   []string
	Mounts []string
}

// patterns match the folders that hold logs. A mount's artifacts stay out.
func (f Folders) patterns() []string {
	patterns := append([]string{f.Logs}, f.Temp...)
	for _, mount := range f.Mounts {
		patterns = append(patterns, mount+"/*/log")
	}
	return patterns
}

// route is one harness's edit of its settings. below is what applies under the document.
type route struct {
	Request
	kit   kit
	doc   *jsonc.Document
	below Settings
}

// effective is the settings as the harness would merge them.
func (r route) effective() Settings { return append(slices.Clone(r.below), r.doc) }

// install edits the document. It returns the launcher's path, and what that is to run behind it.
func (r route) install() (launcher, chain string, err error) {
	switch r.Harness {
	case Claude:
		return r.claude()
	case OpenCode:
		return r.openCode()
	default:
		return r.gemini()
	}
}

func (r route) claude() (launcher, chain string, err error) {
	const variable = "CLAUDE_CODE_SHELL_PREFIX"
	launcher = r.kit.path("prefix")
	if strings.Contains(launcher, " -") {
		return "", "", errors.New(`Claude Code would take the " -" in your home directory's name for the start of arguments`) //nolint:staticcheck // a name
	}
	chain = behind(cmp.Or(r.effective().text("env", variable), os.Getenv(variable)))
	err = r.doc.Set(launcher, "env", variable)
	for _, pattern := range r.Folders.patterns() {
		err = cmp.Or(err, r.doc.Add("Read(/"+pattern+"/**)", "permissions", "allow"))
	}
	return launcher, chain, cmp.Or(err, r.doc.Add(r.Folders.Logs, "sandbox", "filesystem", "allowWrite"))
}

func (r route) openCode() (launcher, chain string, err error) {
	chain = openCodeShell(behind(cmp.Or(r.effective().text("shell"), os.Getenv("SHELL"))))
	// The model is told this name, and opencode picks its arguments by it.
	launcher = r.kit.path(filepath.Base(chain))
	if len(r.doc.Get().(map[string]any)) == 0 { // opencode would add it, and the file could then never be removed
		err = r.doc.Set("https://opencode.ai/config.json", "$schema")
	}
	err = cmp.Or(err, r.doc.Set(launcher, "shell"))
	// A bare action is short for a rule that matches everything. Spell it out, or ours would replace it.
	for _, path := range [][]string{{"permission"}, {"permission", "external_directory"}} {
		if action := r.effective().text(path...); action != "" {
			err = cmp.Or(err, r.doc.Set(map[string]string{"*": action}, path...))
		}
	}
	for _, pattern := range r.Folders.patterns() {
		if rule := []string{"permission", "external_directory", pattern + "/*"}; r.doc.Get(rule...) == nil {
			err = cmp.Or(err, r.doc.Set("allow", rule...))
		}
	}
	return launcher, chain, err
}

// openCodeShell is the shell that opencode gives its tool, when it is asked for this one.
func openCodeShell(asked string) string {
	for _, shell := range []string{asked, "bash"} {
		if path, err := exec.LookPath(shell); err == nil && !slices.Contains([]string{"fish", "nu"}, filepath.Base(shell)) {
			return path
		}
	}
	return "/bin/sh"
}

// The tools whose results the hook sees: the shell's, and the one that delivers a preview.
const (
	GeminiShell = "run_shell_command"
	GeminiRead  = "read_file"
)

func (r route) gemini() (launcher, chain string, err error) {
	launcher = r.kit.path("hook")
	quoted := spill.Quote(launcher)
	hook := map[string]any{
		"matcher": "^(" + GeminiShell + "|" + GeminiRead + ")$",
		// A repository's settings may reach a machine that has no launcher.
		"hooks": []map[string]string{{"name": "spillway", "type": "command", "command": "test ! -x " + quoted + " || " + quoted}},
	}
	// The hook saves logs in a folder that Gemini CLI may read already.
	return launcher, "", r.doc.Add(hook, "hooks", "AfterTool")
}
