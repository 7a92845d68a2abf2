package retrieve

import (
	"context"
	"fmt"
	"io"
	"regexp"

	"spillway/spill/clean"
	"spillway/spill/preview"
)

const (
	// A line longer than maxShown is cut to that much around its first match.
	maxShown = 400
	// overlap is the longest match that is found across two pieces of a giant line.
	overlap = 4 << 10
)

// hit is a line in the answer's format, but for its number.
type hit struct {
	line    int64
	text    []byte
	matched bool
}

// cleanLines yields each line cleaned, matched, and cut to a window if it is long.
type cleanLines struct {
	*lineReader
	pattern *regexp.Regexp
	// finder, if set, spares the pattern the lines that cannot match.
	finder       *finder
	width        int
	raw, cleaned []byte
}

// seek goes to the line that starts at an offset, and has a number.
func (c *cleanLines) seek(ctx context.Context, log *io.SectionReader, offset, line int64) {
	from := &cancellable{ctx, io.NewSectionReader(log, offset, log.Size()-offset)}
	if c.lineReader == nil {
		c.lineReader = newLineReader(nil)
	}
	c.from.Reset(&growingReads{from: from})
	*c.lineReader = lineReader{from: c.from, line: line - 1, offset: offset}
}

// next returns a hit whose text is valid until the next call.
func (c *cleanLines) next() (h hit, ok bool) {
	for {
		p, ok := c.lineReader.next()
		if !ok {
			return h, false
		}
		if !h.matched {
			c.examine(p, &h)
		}
		if p.last {
			return h, true
		}
	}
}

func (c *cleanLines) examine(p piece, h *hit) {
	text := p.text
	if !p.first || !p.last {
		carried := c.raw[len(c.raw):]
		if !p.first {
			carried = c.raw[runeStart(c.raw, max(0, len(c.raw)-overlap)):]
		}
		c.raw = append(append(c.raw[:0], carried...), p.text...)
		text, p.offset = c.raw, p.offset-int64(len(carried))
		if !p.last { // its last character may be cut in two, and the overlap will bring it back
			text = text[:runeStart(text, len(text)-1)]
		}
	}
	mayMatch := c.finder.mayMatch(text)
	if !mayMatch && !p.first {
		return
	}
	c.cleaned = clean.Line(c.cleaned[:0], text)
	at, matched := 0, false
	if mayMatch {
		at, matched = c.matchCleaned(text, &p)
	}
	switch {
	case p.first && p.last && len(c.cleaned) <= c.width:
		*h = hit{p.line, c.cleaned, matched}
	case matched || p.first:
		*h = hit{p.line, c.window(p, at, matched), matched}
	}
}

// matchCleaned runs the pattern on a raw text whose cleaned form is in c.cleaned. A frame of it that matches takes its place, as a whole line.
func (c *cleanLines) matchCleaned(raw []byte, p *piece) (at int, ok bool) {
	for _, frame := range preview.Frames(raw) {
		if frame = clean.Line(nil, frame); c.pattern.Match(frame) {
			c.cleaned, p.first, p.last = frame, true, true
			break
		}
	}
	if !c.finder.mayMatch(c.cleaned) {
		return 0, false
	}
	return c.find(*p)
}

// find ignores a match that rests on the edge of a piece, where "^" and "$" would
// be wrong. The overlap shows it whole to the piece before or after.
func (c *cleanLines) find(p piece) (at int, ok bool) {
	if p.first && p.last && len(c.cleaned) <= c.width {
		return 0, c.pattern.Match(c.cleaned)
	}
	for _, m := range c.pattern.FindAllIndex(c.cleaned, 2) {
		short := m[1]-m[0] < overlap
		if !short || (p.first || m[0] > 0) && (p.last || m[1] < len(c.cleaned)) {
			return m[0], true
		}
	}
	return 0, false
}

func (c *cleanLines) window(p piece, at int, matched bool) (text []byte) {
	from := runeStart(c.cleaned, max(0, at-c.width/2))
	to := runeStart(c.cleaned, min(len(c.cleaned), from+c.width))
	if from > 0 || !p.first {
		text = append(text, "…"...)
	}
	text = append(text, c.cleaned[from:to]...)
	if to < len(c.cleaned) || !p.last {
		text = append(text, "…"...)
	}
	if matched {
		text = fmt.Appendf(text, " [long line; near byte %d]", p.offset+int64(at))
	}
	return text
}
