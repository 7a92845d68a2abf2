package jsonc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// Change is one edit, with what it takes to undo it.
type Change struct {
	// Path leads to the member that was set or, with Element, to the array that was added to.
	Path    []string `json:"path"`
	Element bool     `json:"element,omitempty"`
	Value   string   `json:"value"`
	// Previous is the text of the value that was replaced, if any.
	Previous string `json:"previous,omitempty"`
	// Gap is the space between the brackets of a container that was empty on one line.
	Gap *string `json:"gap,omitempty"`
}

// Scaffold reports whether the change only made a container for others.
func (c Change) Scaffold() bool { return c.Value == "{}" || c.Value == "[]" }

// Set gives a member a value, and makes the objects that lead to it.
func (d *Document) Set(value any, path ...string) {
	if text, _ := d.prepare(value, path[:len(path)-1], "{}"); d.Err == nil {
		d.Err = d.set(path, text)
	}
}

// Add puts a value at the end of an array, unless it is there already.
func (d *Document) Add(value any, path ...string) {
	if text, array := d.prepare(value, path, "[]"); d.Err == nil && elementIndex(array, text) < 0 {
		d.Err = d.insert(array, Change{Path: path, Element: true, Value: text})
	}
}

// prepare encodes a value, and finds or makes the container that it goes into.
func (d *Document) prepare(value any, path []string, empty string) (text string, container *hujson.Value) {
	if d.Err == nil {
		text, d.Err = encode(value)
	}
	if d.Err == nil {
		container, d.Err = d.container(path, empty)
	}
	return text, container
}

// container returns the object or array at a path. It puts an empty one where there is nothing, or null.
func (d *Document) container(path []string, empty string) (*hujson.Value, error) {
	if v := d.find(path); v == nil || v.Value.Kind() == 'n' {
		if _, err := d.container(path[:len(path)-1], "{}"); err != nil {
			return nil, err
		}
		if err := d.set(path, empty); err != nil {
			return nil, err
		}
	}
	v := d.find(path)
	if v.Value.Kind() != hujson.Kind(empty[0]) {
		return nil, fmt.Errorf("%s is not of the form %c...%c", strings.Join(path, "."), empty[0], empty[1])
	}
	return v, nil
}

func (d *Document) set(path []string, text string) error {
	old := d.find(path)
	if old == nil {
		return d.insert(d.find(path[:len(path)-1]), Change{Path: path, Value: text})
	}
	if holds(*old, text) {
		return nil
	}
	d.Changes = append(d.Changes, Change{Path: path, Value: text, Previous: hujson.Value{Value: old.Value}.String()})
	return replace(old, text)
}

func replace(v *hujson.Value, text string) error {
	parsed, err := hujson.Parse([]byte(text))
	if err == nil {
		v.Value = parsed.Value
	}
	return err
}

func (d *Document) insert(container *hujson.Value, c Change) error {
	var item hujson.ObjectMember
	if err := replace(&item.Value, c.Value); err != nil {
		return err
	}
	depth := len(c.Path)
	if c.Element {
		depth++
	} else {
		item.Name.Value, item.Value.BeforeExtra = hujson.String(c.Path[depth-1]), hujson.Extra(" ")
	}
	items := itemsOf(container)
	c.Gap = items.push(item, d.newline+strings.Repeat(d.indent, depth-1), d.indent)
	items.store(container)
	d.Changes = append(d.Changes, c)
	return nil
}

// Undo takes changes back, and returns those that it did. Whatever has since
// been given another value stays, as does a container that holds more by now.
func (d *Document) Undo(changes []Change) (undone []Change) {
	for _, c := range slices.Backward(changes) {
		if d.undo(c) {
			undone = append(undone, c)
		}
	}
	slices.Reverse(undone)
	return undone
}

func (d *Document) undo(c Change) bool {
	v := d.find(c.Path)
	if v == nil || len(c.Path) == 0 {
		return false
	}
	container, index := v, elementIndex(v, c.Value)
	switch {
	case c.Element && index < 0, !c.Element && !holds(*v, c.Value):
		return false
	case c.Previous != "":
		return replace(v, c.Previous) == nil
	case !c.Element:
		container = d.find(c.Path[:len(c.Path)-1])
		index = memberIndex(container.Value.(*hujson.Object), c.Path[len(c.Path)-1])
	}
	items := itemsOf(container)
	items.remove(index, c.Gap)
	items.store(container)
	return true
}

func elementIndex(v *hujson.Value, text string) int {
	array, ok := v.Value.(*hujson.Array)
	if !ok {
		return -1
	}
	return slices.IndexFunc(array.Elements, func(element hujson.Value) bool { return holds(element, text) })
}
