package harness

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// mountLogs follows a mount point in a pattern. It matches each subject's logs, and leaves the artifacts out.
const mountLogs = "/*/log"

// Request asks for a setup, or for its removal.
type Request struct {
	Name    string
	Harness Harness
	// Repository, if set, limits the setup to that folder: see Here.
	Repository string
	Remove     bool
	// Binary is this program, and Flags say which daemon it is to use.
	Binary string
	Flags  []string
	// LogDir and LogPatterns come from Destination.LogFolders. None of them holds a token, a key or an artifact.
	LogDir      string
	LogPatterns []string
	// Shell is the user's $SHELL.
	Shell string
}

// Plan is what a request would change. Making one writes nothing.
type Plan struct {
	Request
	// Path is the settings file.
	Path string
	// Problem, if set, is why the file must be left alone. ByHand is then what the user should add to it, or take out.
	Problem error
	ByHand  string

	// Text and Manifest start as they are on disk, and Harness.Edit updates them.
	Text        []byte
	Manifest    Manifest
	HasManifest bool
	// Lines describe that edit to the user, and Advice is what else they should know.
	Lines, Advice []string
	// LauncherChanges is set if Apply writes another launcher than the one on disk.
	LauncherChanges bool

	file       file
	dir        installDir
	overridden Settings // the files that this one overrides
}

// check refuses a path that a harness would read as more than a path, and so widen or miss a permission.
func (r Request) check() error {
	home := os.Getenv("HOME")
	if !filepath.IsAbs(home) {
		return errors.New("HOME is not set to an absolute path, so there is no telling where settings are")
	}
	for _, text := range append([]string{r.Binary, home, r.LogDir}, r.Flags...) {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return fmt.Errorf("%q cannot be written into settings: it is not plain text", text)
		}
	}
	_, wraps := r.Harness.(Wrapper)
	for _, pattern := range append([]string{home}, r.LogPatterns...) {
		path := strings.TrimSuffix(pattern, mountLogs)
		if at := strings.IndexAny(path, `*?[]{}$\`); at >= 0 && wraps && !r.Remove {
			return fmt.Errorf("%s would read the %q in %s as a pattern: choose a --data-dir, --mount, TMPDIR or HOME without one", r.Name, path[at], path)
		}
	}
	return nil
}

// Plan works out the changes.
func (r Request) Plan() (*Plan, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	p := &Plan{Request: r}
	p.chooseFile()
	if p.Problem = p.edit(); p.Problem == nil {
		p.LauncherChanges = !p.Remove && p.launcherIsStale()
		return p, nil
	}
	// The lines to add by hand name a launcher, which Apply must still write.
	fresh, err := p.editEmptyFile()
	p.ByHand = string(fresh.Text)
	p.Manifest.Launcher, p.Manifest.Original = fresh.Manifest.Launcher, cmp.Or(p.Manifest.Original, fresh.Manifest.Original)
	return p, err
}

// chooseFile picks the settings file that was set up before, or else one that no other overrides.
func (p *Plan) chooseFile() {
	files := p.Harness.Files()
	var overridden []string
	candidates := files.UserPaths()
	if p.Repository != "" {
		overridden, candidates = candidates, pathsIn(p.Repository, files.Repository)
	}
	chosen := len(candidates) - 1
	usual := slices.IndexFunc(candidates, func(path string) bool { return filepath.Base(path) == files.Usual })
	for usual >= 0 && chosen > usual && !exists(candidates[chosen]) {
		chosen--
	}
	for i, path := range candidates {
		if manifest, ok := installDirFor(p.Name, path).readManifest(); ok {
			chosen, p.Manifest, p.HasManifest = i, manifest, true
		}
	}
	p.Path, p.dir = candidates[chosen], installDirFor(p.Name, candidates[chosen])
	p.overridden = ReadSettings(append(overridden, candidates[:chosen]...)...)
}

func (p *Plan) edit() (err error) {
	if p.file, err = readFile(p.Path); err != nil {
		return err
	}
	p.Text = p.file.text
	if p.file.info == nil && !p.Remove {
		p.Manifest, p.HasManifest = Manifest{Created: true, Dirs: p.file.missingDirs()}, false
	}
	p.keepEarlierPatterns()
	p.Manifest.Binary, p.Manifest.Flags, p.Manifest.LogPatterns = p.Binary, p.Flags, p.LogPatterns
	if err := p.Harness.Edit(p); err != nil || !p.Changes() {
		return err
	}
	return p.file.checkWritable()
}

// keepEarlierPatterns keeps open the folders of an earlier setup with the same flags and data directory.
// Which folders a request names depends on TMPDIR and XDG_RUNTIME_DIR, and the harness may still have the earlier values.
func (p *Plan) keepEarlierPatterns() {
	earlier := p.Manifest.LogPatterns
	if !slices.Contains(earlier, p.LogDir) || !slices.Equal(p.Manifest.Flags, p.Flags) {
		return
	}
	added := slices.DeleteFunc(slices.Clone(p.LogPatterns), func(pattern string) bool { return slices.Contains(earlier, pattern) })
	p.LogPatterns = slices.Concat(earlier, added)
}

// editEmptyFile returns the plan that would set the harness up if its settings file were empty.
func (p *Plan) editEmptyFile() (*Plan, error) {
	fresh := &Plan{Request: p.Request, dir: p.dir, overridden: p.overridden}
	fresh.Remove = false
	return fresh, p.Harness.Edit(fresh)
}

// Changes reports whether the settings file would change.
func (p *Plan) Changes() bool { return p.Problem == nil && !bytes.Equal(p.Text, p.file.text) }

// Apply makes the changes, in an order in which settings never name a launcher that is not there.
// With a Problem it only prepares what the lines in ByHand need.
func (p *Plan) Apply() error {
	if p.Remove {
		return p.uninstall()
	}
	if p.Manifest.Launcher != "" {
		if err := p.writeLauncher(); err != nil {
			return fmt.Errorf("cannot write the launcher: %w", err)
		}
		_ = os.MkdirAll(p.LogDir, 0o700) // a sandbox can only be given a folder that exists; commands run without one
	}
	// A launcher needs its manifest even if the settings are right already: see Original.
	if p.Changes() || p.Problem == nil && p.Manifest.Launcher != "" {
		if err := p.dir.writeManifest(p.Manifest); err != nil {
			return err
		}
	}
	return p.writeSettings()
}

func (p *Plan) uninstall() error {
	canRemove := p.Problem == nil && (p.HasManifest || p.Changes())
	if !canRemove {
		return nil
	}
	if err := p.writeSettings(); err != nil {
		return err
	}
	if !p.KeepsLauncher() {
		return os.RemoveAll(string(p.dir))
	}
	if err := os.Remove(p.dir.manifestPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return p.writeLauncher()
}

// writeSettings saves the edited file, or deletes it if setup created it and nothing is left in it.
func (p *Plan) writeSettings() error {
	if !p.Changes() {
		return nil
	}
	if p.Manifest.Created && len(p.Text) == 0 {
		err := os.Remove(p.file.path)
		for _, dir := range p.Manifest.Dirs {
			_ = os.Remove(dir) // it stays if anything else is in it
		}
		return err
	}
	if err := p.file.replace(p.Text); err != nil {
		return fmt.Errorf("cannot write %s: %w", p.Path, err)
	}
	return nil
}
