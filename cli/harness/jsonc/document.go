// Package jsonc edits JSON that may have comments and trailing commas. It keeps
// every byte that it need not change, and can take each change back.
package jsonc

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"github.com/tailscale/hujson"
)

const bom = "\ufeff"

// Document is a file that holds one object.
type Document struct {
	// Changes lists what was done to it, oldest first.
	Changes []Change
	// Err is why an edit failed. Set and Add do nothing after that, so one check at the end is enough.
	Err error

	root    hujson.Value
	bom     string
	newline string
	indent  string
}

// Parse reads a document. The error names the line and the column.
func Parse(text []byte) (*Document, error) {
	d := &Document{newline: "\n", indent: "  "}
	text, marked := bytes.CutPrefix(text, []byte(bom))
	if marked {
		d.bom = bom
	}
	if bytes.Contains(text, []byte("\r\n")) {
		d.newline = "\r\n"
	}
	// The parser wants a newline after a last comment. Bytes takes it off again.
	var err error
	if d.root, err = hujson.Parse(append(slices.Clone(text), '\n')); err != nil {
		return nil, err
	}
	top, ok := d.root.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("it does not hold a JSON object")
	}
	if len(top.Members) > 0 {
		if indent, ownLine := indentOf(top.Members[0].Name.BeforeExtra); ownLine {
			d.indent = indent
		}
	}
	return d, nil
}

// Bytes returns the document as a file.
func (d *Document) Bytes() []byte {
	text := d.root.Pack()
	return append([]byte(d.bom), text[:len(text)-1]...)
}

// Get returns the value at a path as encoding/json would decode it, or nil.
func (d *Document) Get(path ...string) any {
	if v := d.find(path); v != nil {
		return decode(*v)
	}
	return nil
}

// Keys returns the names in the object at a path, in the file's order.
func (d *Document) Keys(path ...string) (keys []string) {
	if v := d.find(path); v != nil {
		if object, ok := v.Value.(*hujson.Object); ok {
			for _, member := range object.Members {
				name, _ := member.Name.Value.(hujson.Literal)
				keys = append(keys, name.String())
			}
		}
	}
	return keys
}

func (d *Document) find(path []string) *hujson.Value {
	v := &d.root
	for _, key := range path {
		object, ok := v.Value.(*hujson.Object)
		if !ok {
			return nil
		}
		i := memberIndex(object, key)
		if i < 0 {
			return nil
		}
		v = &object.Members[i].Value
	}
	return v
}

// memberIndex finds the last member of a name, which is the one that JavaScript keeps.
func memberIndex(object *hujson.Object, key string) int {
	for i, member := range slices.Backward(object.Members) {
		if name, _ := member.Name.Value.(hujson.Literal); name.String() == key {
			return i
		}
	}
	return -1
}

func decode(v hujson.Value) (decoded any) {
	v = v.Clone()
	v.Standardize()
	_ = json.Unmarshal(v.Pack(), &decoded) // the parser has accepted it
	return decoded
}

// holds reports whether a value means the same as some JSON.
func holds(v hujson.Value, text string) bool {
	var want any
	return json.Unmarshal([]byte(text), &want) == nil && reflect.DeepEqual(decode(v), want)
}

func encode(value any) (string, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return string(bytes.TrimSpace(text.Bytes())), err
}
