package harness

import (
	"os"
	"path/filepath"

	"spillway/cli/harness/jsonc"
)

// Files names a harness's settings files. In each list, a later file overrides an earlier one.
type Files struct {
	// User is relative to UserDir, and Repository to the top of a repository.
	UserDir          string
	User, Repository []string
	// Usual, if set, is the base name of the file that setup edits unless a later one exists. Otherwise it edits the last.
	Usual string
}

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

// Settings are a harness's JSON settings files. A later one overrides an earlier one.
type Settings []*jsonc.Document

// Read returns the settings that apply in a folder. Wrappers read them at each call, so that a changed limit counts at once.
func (f Files) Read(dir string) Settings {
	return readSettings(append(pathsIn(f.UserDir, f.User), pathsIn(Repository(dir), f.Repository)...))
}

// readSettings skips a file that cannot be read, which is for its harness to report.
func readSettings(paths []string) (settings Settings) {
	for _, path := range paths {
		if file, err := readFile(path); err == nil {
			if doc, err := jsonc.Parse(file.text); err == nil {
				settings = append(settings, doc)
			}
		}
	}
	return settings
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
