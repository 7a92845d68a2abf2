package harness

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"spillway/cli/harness/jsonc"
)

const emptyObject = "{}\n"

// EditJSON is Harness.Edit for settings in JSON. It undoes the last setup and then, unless p.Remove
// is set, calls install to change the document. inForce is that document and the files it overrides.
func (p *Plan) EditJSON(install func(doc *jsonc.Document, inForce Settings)) error {
	text := p.Text
	if len(bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))) == 0 {
		p.Manifest.Added, text = emptyObject, append(slices.Clone(text), emptyObject...)
	}
	doc, err := jsonc.Parse(text)
	if err != nil {
		return err
	}
	before := doc.Get()
	if !p.HasManifest && bytes.Contains(text, []byte(p.dir)) {
		// The settings name our launcher, so they were copied or edited by hand, or the manifest is lost.
		// Assume that they hold what setup would add to an empty file.
		fresh, _ := p.editEmptyFile()
		p.Manifest.Changes, p.Manifest.Launcher, p.Manifest.Original = fresh.Manifest.Changes, fresh.Manifest.Launcher, fresh.Manifest.Original
	}
	undone := doc.Undo(p.Manifest.Changes)
	if p.Remove {
		p.Lines, p.Text = describe("-", undone), bytes.TrimSuffix(doc.Bytes(), []byte(p.Manifest.Added))
		return nil
	}
	install(doc, append(slices.Clone(p.overridden), doc))
	if doc.Err != nil {
		return doc.Err
	}
	if !reflect.DeepEqual(doc.Get(), before) {
		p.Lines = append(describe("-", without(undone, doc.Changes)), describe("+", without(doc.Changes, undone))...)
		// A container that the user has since filled was not undone, and is still ours to remove once it is empty.
		kept := slices.DeleteFunc(without(p.Manifest.Changes, undone), func(c jsonc.Change) bool { return !c.Scaffold() })
		p.Manifest.Changes, p.Text = slices.Concat(kept, doc.Changes), doc.Bytes()
	}
	return nil
}

func without(changes, others []jsonc.Change) []jsonc.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c jsonc.Change) bool {
		return slices.ContainsFunc(others, func(o jsonc.Change) bool { return o.Value == c.Value && slices.Equal(o.Path, c.Path) })
	})
}

// describe lists changes for the user. It is not a diff, which would also show nearby lines that may hold API keys.
func describe(sign string, changes []jsonc.Change) (lines []string) {
	for _, c := range changes {
		if c.Scaffold() {
			continue
		}
		name := strings.Join(c.Path, ".")
		if c.Element {
			name += "[]"
		}
		line := sign + " " + name + ": " + c.Value
		if c.Previous != "" {
			line += " (before setup: " + c.Previous + ")"
		}
		lines = append(lines, line)
	}
	return lines
}
