// Package setup puts Spillway in front of an agent harness's shell tool, by
// editing that harness's settings, and takes it out again.
package setup

import (
	"cmp"
	"os"
	"path/filepath"

	"spillway/cli/setup/jsonc"
)

// Harness is a program that runs an agent.
type Harness string

// The harnesses that have a route.
const (
	Claude   Harness = "claude"
	OpenCode Harness = "opencode"
	Gemini   Harness = "gemini"
	Codex    Harness = "codex"
)

// Harnesses lists them all.
func Harnesses() []Harness { return []Harness{Claude, OpenCode, Gemini, Codex} }

// files returns a harness's settings files, the user's and a repository's, each from weakest to strongest.
func (h Harness) files(repository string) (user, here []string) {
	home := os.Getenv("HOME")
	switch h {
	case Claude:
		dir := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
		return in(dir, "settings.json"), in(repository, ".claude/settings.json", ".claude/settings.local.json")
	case OpenCode:
		dir := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "opencode")
		return in(dir, "config.json", "opencode.json", "opencode.jsonc"),
			in(repository, "opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc")
	case Gemini:
		return in(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home), ".gemini/settings.json"), in(repository, ".gemini/settings.json")
	default:
		return in(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml"), in(repository, ".codex/config.toml")
	}
}

func in(dir string, names ...string) (paths []string) {
	for _, name := range names {
		path, _ := filepath.Abs(filepath.Join(dir, name))
		paths = append(paths, path)
	}
	return paths
}

// Repository returns the top of the Git work tree that holds a folder, or else the folder.
// A home directory that is kept in Git does not count, since its settings are the user's.
func Repository(dir string) string {
	for top := dir; top != filepath.Dir(top) && top != filepath.Clean(os.Getenv("HOME")); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top
		}
	}
	return dir
}

// Settings are the layers of a harness's JSON settings, weakest first.
type Settings []*jsonc.Document

// Settings reads what applies in a folder.
func (h Harness) Settings(dir string) Settings {
	user, here := h.files(Repository(dir))
	return readLayers(append(user, here...))
}

// readLayers leaves out a file that cannot be read, which is for its harness to report.
func readLayers(paths []string) (layers Settings) {
	for _, path := range paths {
		if file, err := readFile(path); err == nil {
			if layer, err := jsonc.Parse(file.text); err == nil {
				layers = append(layers, layer)
			}
		}
	}
	return layers
}

// Get returns the strongest layer's value, or nil.
func (s Settings) Get(path ...string) (value any) {
	for _, layer := range s {
		if v := layer.Get(path...); v != nil {
			value = v
		}
	}
	return value
}

// Size returns a positive number from the settings, or else the standard one.
func (s Settings) Size(standard int, path ...string) int {
	if size, _ := s.Get(path...).(float64); size >= 1 {
		return int(min(size, 1<<28))
	}
	return standard
}

func (s Settings) text(path ...string) string {
	text, _ := s.Get(path...).(string)
	return text
}
