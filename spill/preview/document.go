package preview

import "fmt"

// documentScanner finds the top-level keys of a JSON document, a page at a time. A decoder would need each value whole.
type documentScanner struct {
	depth             int
	inString, escaped bool
	// wantsKey is set where the next string is a top-level key, which key then collects.
	wantsKey bool
	key      []byte
	// isArray is set if the document is one. It is then one section, named by its count of items.
	isArray bool
	items   int
	// documents counts the top-level values, and lines those that they take.
	documents int
	lines     int64
}

// isOne is false for JSON lines, which have no top level to outline.
func (d *documentScanner) isOne() bool { return d.documents == 1 }

func (d *documentScanner) read(p *page, o *outline) {
	line := p.line
	for i, c := range p.text {
		if d.documents > 1 {
			o.stoppedAt = line
			return
		}
		if n := len(o.sections); n > 0 && d.depth > 0 {
			o.sections[n-1].size++
		}
		line += int64(count(c == '\n'))
		switch {
		case d.inString && (d.escaped || c != '"'):
			if d.escaped = !d.escaped && c == '\\'; d.wantsKey && len(d.key) < longestName {
				d.key = append(d.key, c)
			}
		case c == '"':
			if d.inString = !d.inString; !d.inString && d.wantsKey {
				o.sections = append(o.sections, section{name: string(cleanLine(d.key)), line: line, offset: p.offset + int64(i-len(d.key)-1)})
				d.wantsKey, d.key = false, d.key[:0]
			}
		case c == '{' || c == '[':
			if d.depth++; d.depth == 1 {
				d.documents, d.isArray, d.wantsKey, d.items = d.documents+1, c == '[', c == '{', 1
				if d.isArray {
					o.sections = append(o.sections, section{line: line})
				}
			}
		case c == '}' || c == ']':
			d.depth, d.lines = d.depth-1, line
		case c == ',' && d.depth == 1:
			d.wantsKey, d.items = !d.isArray, d.items+1
		}
	}
	if d.isArray && len(o.sections) > 0 {
		o.sections[0].name = fmt.Sprintf("an array of %d items", d.items)
	}
}
