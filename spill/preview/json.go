package preview

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// This file turns a line of JSON into the lines of text inside it. Quotes and times
// would otherwise take most of a preview, and hide the words that say what happened.

// maxDepth bounds the recursion on a line of nothing but brackets.
const maxDepth = 32

// record is a JSON object, with the fields of the objects inside it.
type record struct {
	fields []field
	// items are the objects in its arrays.
	items []*record
}

type field struct{ name, value string }

// looksLikeJSON also takes a fragment from the middle of a long line.
func looksLikeJSON(l line) bool {
	if l.startsMid {
		return bytes.Count(l.raw, []byte(`":`))*200 > len(l.raw) && bytes.Contains(l.raw, []byte(`{"`))
	}
	return hasAnyPrefix(l.raw, `{"`, `[{"`) && (l.endsMid || json.Valid(l.raw))
}

// textOfJSON returns a line for each object, as name=value pairs, and under it any text of several lines.
func textOfJSON(raw []byte) (lines []string) {
	for at := bytes.Index(raw, []byte(`{"`)); at >= 0; at = bytes.Index(raw, []byte(`{"`)) {
		decoder := json.NewDecoder(bytes.NewReader(raw[at:]))
		decoder.UseNumber()
		_, _ = decoder.Token() // the brace
		r := new(record)
		r.readObject(decoder, 0)
		lines, raw = r.appendLines(lines, ""), raw[at+max(1, int(decoder.InputOffset())):]
	}
	return lines
}

// readObject reads the rest of an object, and keeps what it has if the text breaks off.
func (r *record) readObject(from *json.Decoder, depth int) (ok bool) {
	for from.More() {
		name, err := from.Token()
		if err != nil || !r.readValue(from, fmt.Sprint(name), false, depth) {
			return false
		}
	}
	_, err := from.Token()
	return err == nil
}

func (r *record) readValue(from *json.Decoder, name string, inArray bool, depth int) (ok bool) {
	token, err := from.Token()
	switch {
	case err != nil || depth > maxDepth:
		return false
	case token == json.Delim('{') && inArray:
		item := new(record)
		r.items = append(r.items, item)
		return item.readObject(from, depth+1)
	case token == json.Delim('{'):
		return r.readObject(from, depth+1)
	case token == json.Delim('['):
		for from.More() {
			if !r.readValue(from, name, true, depth+1) {
				return false
			}
		}
		_, err = from.Token()
	case token == nil:
		r.fields = append(r.fields, field{name, "null"})
	case token != "" && !isTime(fmt.Sprint(token)):
		r.fields = append(r.fields, field{name, fmt.Sprint(token)})
	}
	return err == nil
}

func isTime(value string) bool {
	const shortest, longest = len("2006-01-02T15:04:05"), len("2006-01-02T15:04:05.000000000+07:00")
	return shortest <= len(value) && len(value) <= longest && value[4] == '-' && value[13] == ':' && value[16] == ':' && strings.Count(value, " ") < 2
}

func (r *record) appendLines(lines []string, indent string) []string {
	var texts, pairs []string
	for _, f := range r.fields {
		switch {
		// These names carry another program's output, a line at a time, and the other fields only say whose it is.
		case strings.HasSuffix(f.value, "\n") && slices.Contains([]string{"Output", "log", "stream", "rendered"}, f.name):
			return appendText(lines, indent, f.value)
		case isOneOf(f.name, "source src"): // a whole file, which a linter repeats
		case strings.Contains(f.value, "\n"):
			texts = append(texts, f.value)
		}
	}
	const shortestRepeat = 8
	for _, f := range r.fields {
		repeated := len(texts) > 0 && len(f.value) >= shortestRepeat && strings.Contains(texts[0][:min(len(texts[0]), pageSize)], f.value) && !isOneOf(f.name, namesOfItems)
		if !strings.Contains(f.value, "\n") && !repeated {
			pairs = append(pairs, f.name+"="+f.value)
		}
	}
	lines = append(lines, indent+strings.Join(pairs, " "))
	for _, text := range texts {
		lines = appendText(lines, indent+"  ", text)
	}
	for _, item := range r.items {
		lines = item.appendLines(lines, indent+"  ")
	}
	return lines
}

// namesOfItems say which test or file a record is about, so they stay even if its text repeats them.
const namesOfItems = "name title fullName fullTitle file filePath path url status level"

func appendText(lines []string, indent, text string) []string {
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		lines = append(lines, indent+line)
	}
	return lines
}
