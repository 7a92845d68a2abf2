package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spillway/cli/harness/jsonc"
)

// Files names a harness's settings files. In each list, a later file overrides an earlier one.
type Files struct {
	// User is relative to UserDir, and Repository to the top of a repository.
	UserDir          string
	User, Repository []string
	// Usual, if set, is the base name of the file that setup edits unless a later one exists. Otherwise it edits the last.
	Usual string
	// PerFolder is set if the harness looks for the Repository files only in the folder where it is started.
	PerFolder bool
}

// UserPaths returns the user's own files.
func (f Files) UserPaths() []string { return pathsIn(f.UserDir, f.User) }

func pathsIn(dir string, names []string) (paths []string) {
	for _, name := range names {
		path, _ := filepath.Abs(filepath.Join(dir, name))
		paths = append(paths, path)
	}
	return paths
}

// Repository returns the top of the Git work tree that holds a folder, or else the folder.
// A home directory that is kept in Git does not count, since its settings are the user's.
func Repository(dir string) string {
	dir, _ = filepath.Abs(dir)
	for top := dir; top != filepath.Dir(top) && top != filepath.Clean(os.Getenv("HOME")); top = filepath.Dir(top) {
		if exists(filepath.Join(top, ".git")) {
			return top
		}
	}
	return dir
}

// MainCheckout returns the work tree from which `git worktree` made the one at top, or else top.
func MainCheckout(top string) string {
	link, _ := os.ReadFile(filepath.Join(top, ".git"))
	main, _, found := strings.Cut(strings.TrimPrefix(string(link), "gitdir: "), "/.git/worktrees/")
	switch {
	case !found:
		return top
	case filepath.IsAbs(main):
		return main
	}
	return filepath.Join(top, main)
}

// FromTop returns the folders from Repository(dir) down to dir.
func FromTop(dir string) []string {
	if parent := filepath.Dir(dir); dir != Repository(dir) && parent != dir {
		return append(FromTop(parent), dir)
	}
	return []string{dir}
}

// Settings are a harness's JSON settings files. A later one overrides an earlier one.
type Settings []*jsonc.Document

// Read returns the settings that apply in a folder. Wrappers read them at each call, so that a changed limit counts at once.
func (f Files) Read(dir string) Settings {
	return ReadSettings(append(f.UserPaths(), pathsIn(Repository(dir), f.Repository)...)...)
}

// ReadSettings skips a file that cannot be read, which is for its harness to report.
func ReadSettings(paths ...string) (settings Settings) {
	for _, path := range paths {
		if file, err := readFile(path); err == nil {
			if doc, err := jsonc.Parse(file.text); err == nil {
				settings = append(settings, doc)
			}
		}
	}
	return settings
}

// ParseSettings is ReadSettings for settings that come in a variable.
func ParseSettings(text string) Settings {
	if doc, err := jsonc.Parse([]byte(text)); err == nil {
		return Settings{doc}
	}
	return nil
}

// LauncherAt is Harness.Program for JSON settings that name a launcher under one key.
func LauncherAt(text []byte, key ...string) (string, error) {
	doc, err := jsonc.Parse(text)
	if err != nil {
		return "", err
	}
	return LauncherIn(Settings{doc}.Text(key...)), nil
}

// Get returns the value in force at a path, or nil.
func (s Settings) Get(path ...string) (value any) {
	for _, doc := range s {
		if v := doc.Get(path...); v != nil {
			value = v
		}
	}
	return value
}

// Size returns the positive number at a path, or else the fallback.
func (s Settings) Size(fallback int, path ...string) int {
	if size, _ := s.Get(path...).(float64); size >= 1 {
		return int(min(size, 1<<28))
	}
	return fallback
}

// Text returns the string at a path, or "".
func (s Settings) Text(path ...string) string {
	text, _ := s.Get(path...).(string)
	return text
}

// List returns the strings in the array in force at a path.
func (s Settings) List(path ...string) (list []string) {
	items, _ := s.Get(path...).([]any)
	for _, item := range items {
		if text, ok := item.(string); ok {
			list = append(list, text)
		}
	}
	return list
}

// Union is List for an array to which each file adds.
func (s Settings) Union(path ...string) (list []string) {
	for _, doc := range s {
		list = append(list, Settings{doc}.List(path...)...)
	}
	return list
}

// Lists reports whether any of the files has an item in the array at a path.
func (s Settings) Lists(item string, path ...string) bool {
	return slices.Contains(s.Union(path...), item)
}
