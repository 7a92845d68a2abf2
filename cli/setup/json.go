package setup

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"spillway/cli/setup/jsonc"
)

const emptyObject = "{}\n"

// editJSON takes the last setup out of the settings and, unless that was all, puts this one in.
func (p *Plan) editJSON() error {
	text := p.file.text
	if len(bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))) == 0 {
		p.record.Added, text = emptyObject, append(slices.Clone(text), emptyObject...)
	}
	doc, err := jsonc.Parse(text)
	if err != nil {
		return err
	}
	before := doc.Get()
	if !p.recorded && bytes.Contains(text, []byte(p.kit)) {
		// The record is lost, or the settings were copied or edited by hand.
		fresh, _ := p.alone()
		p.record.Changes = fresh.Changes
	}
	undone := doc.Undo(p.record.Changes)
	if p.Remove {
		p.Lines, p.text = describe("-", undone), doc.Bytes()
		if p.record.Added != "" {
			p.text = bytes.TrimSuffix(p.text, []byte(p.record.Added))
		}
		return nil
	}
	if p.record.Launcher, p.record.Chain, err = (route{p.Request, p.kit, doc, p.below}).install(); err != nil {
		return err
	}
	if !reflect.DeepEqual(doc.Get(), before) {
		p.Lines = append(describe("-", without(undone, doc.Changes)), describe("+", without(doc.Changes, undone))...)
		// A container that the user has since filled was not undone, and is still ours to remove once it is empty.
		kept := slices.DeleteFunc(without(p.record.Changes, undone), func(c jsonc.Change) bool { return !c.Scaffold() })
		p.record.Changes, p.text = slices.Concat(kept, doc.Changes), doc.Bytes()
	}
	return nil
}

// alone makes the edit in empty settings, and sets up the record's launcher for it.
func (p *Plan) alone() (*jsonc.Document, error) {
	doc, _ := jsonc.Parse([]byte(emptyObject))
	var err error
	p.record.Launcher, p.record.Chain, err = route{p.Request, p.kit, doc, p.below}.install()
	return doc, err
}

func without(changes, others []jsonc.Change) []jsonc.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c jsonc.Change) bool {
		return slices.ContainsFunc(others, func(o jsonc.Change) bool { return o.Value == c.Value && slices.Equal(o.Path, c.Path) })
	})
}

// describe shows only our own values. A diff would show their neighbours, which may be keys.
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
