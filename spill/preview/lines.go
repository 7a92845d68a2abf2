package preview

import (
	"bytes"
	"iter"
	"slices"
)

// line is one line of the stream, or an unbroken part of one whose pages were
// not all kept. Its bytes are valid until the iterator moves on.
type line struct {
	raw                []byte // without the newline
	number             int64
	offset             int64
	startsMid, endsMid bool
	sameSince          int64 // as on its page
}

func (l line) whole() bool { return !l.startsMid && !l.endsMid }

// linesOf yields the lines on pages, less the stream's first skip bytes.
func linesOf(pages []*page, skip int64) iter.Seq[line] {
	return func(yield func(line) bool) {
		var l line // holds the start of a line that runs on to the next page
		for i, p := range pages {
			skipped := p.before(skip)
			text := p.text[len(skipped):]
			if len(l.raw) == 0 {
				l.number = p.line + countNewlines(skipped)
				l.offset = p.offset + int64(len(skipped))
				l.startsMid = p.midLine && l.offset > skip
			}
			l.sameSince = p.sameSince
			for len(text) > 0 {
				raw, rest, ended := bytes.Cut(text, []byte{'\n'})
				l.raw, text = append(l.raw, raw...), rest
				more := !ended && i+1 < len(pages)
				if more && pages[i+1].offset == p.end() {
					if cap(l.raw)-len(l.raw) < pageSize { // all at once, because growing a giant line would leave several copies of it behind
						l.raw = slices.Grow(l.raw, restOfLine(pages[i:]))
					}
					break
				}
				if l.endsMid = more; !yield(l) {
					return
				}
				l.raw, l.startsMid = l.raw[:0], false
				l.number, l.offset = l.number+1, p.end()-int64(len(text))
			}
		}
	}
}

// restOfLine returns enough room for what the later pages hold of the line that the first one ends in.
func restOfLine(pages []*page) int {
	n := 1
	for n < len(pages) && pages[n].midLine && pages[n].offset == pages[n-1].end() {
		n++
	}
	return n * pageSize
}

// lineAt returns the number of the line at offset or, if its page is gone, of
// the line at which the pages before it end.
func lineAt(pages []*page, offset int64) int64 {
	number := int64(1)
	for _, p := range pages {
		if p.offset <= offset {
			number = p.line + countNewlines(p.before(offset))
		}
	}
	return number
}
