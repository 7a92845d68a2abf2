package harness

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spillway/daemon/api"
	"spillway/spill/logdir"
)

// Setup is one settings file into which Spillway was put, seen from the folder in which the harness would be started.
type Setup struct {
	Name    string
	Harness Harness
	Path    string
	// Repository is as in Request, and empty for the user's own settings.
	Repository string
	Dir        string
	// Manifest is empty if the settings were copied from elsewhere, or edited by hand.
	Manifest Manifest
}

// Obstacle is a reason why a setup does not work, and what to do about it.
type Obstacle struct {
	Problem, Fix string
	// Minor is set if the setup works in part, or once the user has answered a prompt.
	Minor bool
	// Unused is set if the harness merely passes over the setup. That does not matter if it uses another: see Setup.Relevant.
	Unused bool
}

// Setups finds the setups that a user in a folder would expect to apply: their own, the repository's,
// the folder's and, in a linked work tree, the main checkout's.
func Setups(name string, h Harness, dir string) (found []Setup) {
	for _, repository := range []string{"", Repository(dir), dir, MainCheckout(Repository(dir))} {
		for _, s := range setupsOf(name, h, repository) {
			if s.Dir = dir; !slices.ContainsFunc(found, func(other Setup) bool { return other.Path == s.Path }) {
				found = append(found, s)
			}
		}
	}
	return found
}

func setupsOf(name string, h Harness, repository string) (found []Setup) {
	paths := h.Files().UserPaths()
	if repository != "" {
		paths = pathsIn(repository, h.Files().Repository)
	}
	for _, path := range paths {
		s := Setup{Name: name, Harness: h, Path: path, Repository: repository}
		var recorded bool
		s.Manifest, recorded = installDirFor(name, path).readManifest()
		if program, _ := s.program(); recorded || program != "" {
			found = append(found, s)
		}
	}
	return found
}

// program returns the launcher or the binary of ours that the settings name, or "".
func (s Setup) program() (string, error) {
	file, err := readFile(s.Path)
	if err != nil || len(file.text) == 0 {
		return "", err
	}
	return s.Harness.Program(file.text)
}

// Here returns the folder that --here means in dir.
func (r Request) Here(dir string) string {
	top := Repository(dir)
	if !r.Harness.Files().PerFolder {
		return top
	}
	// A removal in a folder that has no setup falls back to one at the top.
	isSetUp := func(folder string) bool { return len(setupsOf(r.Name, r.Harness, folder)) > 0 }
	if r.Remove && !isSetUp(dir) && isSetUp(top) {
		return top
	}
	return dir
}

// Obstacles returns what would keep the plan from working for a harness that is started in dir.
func (p *Plan) Obstacles(dir string) []Obstacle {
	s := Setup{Name: p.Name, Harness: p.Harness, Path: p.Path, Repository: p.Repository, Dir: dir, Manifest: p.Manifest}
	return s.Relevant(p.Harness.Obstacles(s))
}

// Relevant leaves out the obstacles that are Unused, if the harness uses another of the user's setups in this folder.
func (s Setup) Relevant(obstacles []Obstacle) []Obstacle {
	unused := func(o Obstacle) bool { return o.Unused }
	for _, other := range Setups(s.Name, s.Harness, s.Dir) {
		if other.Path != s.Path && other.foreignHook() == "" && !slices.ContainsFunc(s.Harness.Obstacles(other), unused) {
			return slices.DeleteFunc(obstacles, unused)
		}
	}
	return obstacles
}

// foreignHook returns the launcher of a hook that was set up elsewhere and does not serve this user, or "". It comes with
// copied settings, or a teammate's. Unlike a foreign shell or prefix it breaks nothing, since a missing hook is skipped.
func (s Setup) foreignHook() string {
	if wrapper, wraps := s.Harness.(Wrapper); !wraps || wrapper.Fallback("") != "" {
		return ""
	}
	launcher, _ := s.program()
	if filepath.Dir(launcher) == string(installDirFor(s.Name, s.Path)) || isOwnLauncher(launcher) && exists(launcher) {
		return ""
	}
	return launcher
}

// ExampleLogs returns the path of a log in each folder that the setup opens, to try a harness's rules on.
func (s Setup) ExampleLogs() (paths []string) {
	for _, pattern := range s.Manifest.LogPatterns {
		paths = append(paths, filepath.Join(strings.ReplaceAll(pattern, "*", api.DefaultSubject), logdir.Name(logdir.Stdout, "0")))
	}
	return paths
}

// NotRead is for Harness.Obstacles, if the file is not among those that the harness reads in this folder.
func (s Setup) NotRead() []Obstacle {
	return []Obstacle{{
		Problem: s.Name + " reads " + s.Path + " when it is started in " + s.Repository + ", but not in " + s.Dir,
		Fix:     "start it there, or run `spillway setup " + s.Name + "` without --here", Minor: true, Unused: true,
	}}
}

// Overridden is for Harness.Obstacles. It names the file, if any, that takes the key which names our launcher for something else.
// Of the files, a later one overrides an earlier one.
func (s Setup) Overridden(files []string, key ...string) []Obstacle {
	for _, path := range slices.Backward(files) {
		if path == s.Path {
			break
		}
		if value, set := ReadSettings(path).Get(key...).(string); set && LauncherIn(value) != "" {
			break
		} else if set {
			fix := "take it out there"
			if s.Repository == "" && strings.HasPrefix(path, Repository(s.Dir)+"/") {
				fix += ", or run `spillway setup " + s.Name + " --here`"
			}
			return []Obstacle{{Problem: path + " sets " + strings.Join(key, ".") + " too, and takes precedence", Fix: fix}}
		}
	}
	return nil
}

// LauncherIn returns a setting's value if that is the path of a launcher, in anyone's home, and otherwise "".
func LauncherIn(value string) string {
	if strings.Contains(value, installRoot) {
		return value
	}
	return ""
}

// PreferOwn chooses among the launchers that one file names: this user's that is there,
// or else this user's that is missing, or else anyone's. It returns "" if there is none.
func PreferOwn(launchers []string) string {
	own := slices.DeleteFunc(slices.Clone(launchers), func(path string) bool { return !isOwnLauncher(path) })
	if i := slices.IndexFunc(own, exists); i >= 0 {
		return own[i]
	}
	return cmp.Or(append(own, launchers...)...)
}

// isOwnLauncher reports whether a launcher lies where only this user's setup writes.
func isOwnLauncher(path string) bool {
	return strings.HasPrefix(filepath.Clean(path), filepath.Join(os.Getenv("HOME"), installRoot)+"/")
}
