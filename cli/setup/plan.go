package setup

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

	"spillway/daemon/home"
)

// Request is a setup, or its removal.
type Request struct {
	Harness Harness
	// Repository, if set, limits the setup to that one.
	Repository string
	Remove     bool
	// Binary is this program, and Flags say which daemon it is to use.
	Binary  string
	Flags   []string
	Folders Folders
}

// Plan is what a request would change. Making one writes nothing.
type Plan struct {
	Request
	// Path is the settings file, and Lines describe its changes.
	Path  string
	Lines []string
	// Problem, if set, is why the file must be left alone. ByHand is then what to merge into it, or take out.
	Problem error
	ByHand  string

	kit      kit
	record   record
	recorded bool
	below    Settings
	file     file
	text     []byte
}

// check refuses a path that a harness would read as more than a path, and so widen or miss a permission.
func (r Request) check() error {
	if !filepath.IsAbs(os.Getenv("HOME")) {
		return errors.New("HOME is not set to an absolute path, so there is no telling where settings are")
	}
	for _, text := range append([]string{r.Binary, os.Getenv("HOME"), r.Folders.Logs}, r.Flags...) {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return fmt.Errorf("%q cannot be written into settings: it is not plain text", text)
		}
	}
	for _, path := range slices.Concat([]string{os.Getenv("HOME"), r.Folders.Logs}, r.Folders.Temp, r.Folders.Mounts) {
		if at := strings.IndexAny(path, `*?[]{}$\`); at >= 0 && r.Harness != Codex && !r.Remove {
			return fmt.Errorf("%s would read the %q in %s as a pattern: choose a --data-dir, --mount, TMPDIR or HOME without one", r.Harness, path[at], path)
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
	p.locate()
	p.record, p.recorded = p.kit.record()
	if p.file, p.Problem = readFile(p.Path); p.Problem == nil {
		p.Problem = p.edit()
	}
	if p.Problem == nil {
		return p, nil
	}
	if p.Lines = nil; r.Harness == Codex {
		p.ByHand = r.codexTable()
		return p, nil
	}
	chain := p.record.Chain
	doc, err := p.alone()
	p.ByHand, p.record.Chain = string(doc.Bytes()), cmp.Or(chain, p.record.Chain)
	return p, err
}

// locate picks the file: the one that was set up before, or else the one whose word counts most.
func (p *Plan) locate() {
	files, here := p.Harness.files(p.Repository)
	first := 0
	if p.Repository != "" {
		first, files = len(files), append(files, here...)
	}
	chosen := len(files) - 1
	if p.Harness == OpenCode {
		chosen = first + slices.IndexFunc(files[first:], func(path string) bool { return filepath.Base(path) == "opencode.json" })
		for i := chosen; i < len(files); i++ {
			if _, err := os.Lstat(files[i]); err == nil {
				chosen = i
			}
		}
	}
	for i := first; i < len(files); i++ {
		if _, ok := p.kitFor(files[i]).record(); ok {
			chosen = i
		}
	}
	p.Path, p.kit, p.below = files[chosen], p.kitFor(files[chosen]), readLayers(files[:chosen])
}

func (p *Plan) kitFor(path string) kit {
	return kitFor(p.Harness, filepath.Join(home.Resolve(filepath.Dir(path)), filepath.Base(path)))
}

func (p *Plan) edit() error {
	if p.text = p.file.text; p.file.info == nil && !p.Remove {
		p.record, p.recorded = record{Created: true, Dirs: p.file.missingDirs()}, false
	}
	edit := p.editJSON
	if p.Harness == Codex {
		edit = p.editTOML
	}
	if err := edit(); err != nil || !p.Changes() {
		return err
	}
	return p.file.checkWritable()
}

// Changes reports whether the settings file would change.
func (p *Plan) Changes() bool { return p.editable() && !bytes.Equal(p.text, p.file.text) }

func (p *Plan) editable() bool { return p.Problem == nil }

// Launcher is the script that the settings name, if they name one.
func (p *Plan) Launcher() string { return p.record.Launcher }

// Chain is what that script runs commands through, in the harness's stead.
func (p *Plan) Chain() string { return p.record.Chain }

// Apply makes the changes, in an order in which settings never name a launcher that is not there.
// With a Problem it only prepares what the lines for ByHand need.
func (p *Plan) Apply() error {
	if p.Remove && p.editable() && (p.recorded || p.Changes()) {
		return p.remove()
	} else if p.Remove {
		return nil
	}
	if p.record.Launcher != "" {
		if err := p.kit.write(p.record.Launcher, p.script(p.record.Chain), 0o700); err != nil {
			return fmt.Errorf("cannot write the launcher: %w", err)
		}
	}
	if p.Harness == Claude {
		_ = os.MkdirAll(p.Folders.Logs, 0o700) // its sandbox can only be given a folder that exists; commands run without one
	}
	if !p.Changes() && (!p.editable() || p.Harness == Codex) {
		return nil
	}
	if err := p.kit.save(p.record); err != nil || !p.Changes() {
		return err
	}
	return p.write()
}

func (p *Plan) write() error {
	if err := p.file.replace(p.text); err != nil {
		return fmt.Errorf("cannot write %s: %w", p.Path, err)
	}
	return nil
}

func (p *Plan) remove() (err error) {
	switch {
	case p.Changes() && p.record.Created && len(p.text) == 0:
		err = os.Remove(p.file.path)
		for _, dir := range p.record.Dirs {
			_ = os.Remove(dir) // it stays if anything else is in it
		}
	case p.Changes():
		err = p.write()
	}
	if err != nil {
		return err
	}
	if p.record.Launcher == "" || p.Harness == Gemini {
		return os.RemoveAll(string(p.kit))
	}
	if err := os.Remove(p.kit.path(recordName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return p.kit.write(p.record.Launcher, retiredScript(p.Harness, p.record.Chain), 0o700)
}
