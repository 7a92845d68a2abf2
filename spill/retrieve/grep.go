package retrieve

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"

	"spillway/spill/clean"
	"spillway/spill/preview"
)

const (
	// A line longer than maxShown is cut to that much around its first match.
	maxShown = 400
	// overlap is the longest match that is found across two pieces of a giant line.
	overlap = 4 << 10
)

// Search is a grep over one log or several, whose answer is in grep -n's format.
type Search struct {
	Pattern    *regexp.Regexp
	Context    int
	MaxMatches int
	Budget     int
	// Named puts each log's id above its matches.
	Named bool

	// Matches counts the matching lines in the answer.
	Matches int
	// Next is where the matches that did not fit begin, as ID:LINE.
	Next string

	text []byte
}

// hit is a line in the answer's format, but for its number.
type hit struct {
	line    int64
	text    []byte
	matched bool
}

// Log searches one log from a line on, and reports whether the answer has room for more.
func (s *Search) Log(ctx context.Context, id string, log io.Reader, fromLine int64) (more bool, err error) {
	lines := &cleanLines{lineReader: newLineReader(log), pattern: s.Pattern, width: min(maxShown, max(1, s.room()/2))}
	var before []hit // not yet shown
	var lastShown, lastMatch int64
	for h, ok := lines.next(); ok; h, ok = lines.next() {
		if h.line%4096 == 0 && ctx.Err() != nil {
			return false, ctx.Err()
		}
		switch {
		case h.matched && h.line >= fromLine:
			if s.Matches == s.MaxMatches || !s.addMatch(id, lastShown, append(before, h)) {
				s.Next = fmt.Sprintf("%s:%d", id, h.line)
				return false, nil
			}
			before, lastShown, lastMatch = before[:0], h.line, h.line
		case lastMatch > 0 && h.line == lastShown+1 && h.line <= lastMatch+int64(s.Context) && s.add(h.format(nil)):
			lastShown = h.line
		case s.Context > 0:
			h.text, h.matched = slices.Clone(h.text), false
			before = append(before[max(0, len(before)+1-s.Context):], h)
		}
	}
	return true, lines.err
}

// addMatch adds a match after its context. The first of an answer always goes in,
// without its context if need be, so that continuing makes progress.
func (s *Search) addMatch(id string, lastShown int64, hits []hit) bool {
	var block []byte
	if s.Named && lastShown == 0 {
		block = fmt.Appendf(block, "== %s\n", id)
	} else if s.Context > 0 && lastShown > 0 && hits[0].line > lastShown+1 {
		block = append(block, "--\n"...)
	}
	bare := hits[len(hits)-1].format(slices.Clone(block))
	for _, h := range hits {
		block = h.format(block)
	}
	if !s.add(block) {
		if s.Matches > 0 {
			return false
		}
		s.text = bare
	}
	s.Matches++
	return true
}

func (s *Search) room() int { return s.Budget - noticeRoom - len(s.text) }

func (s *Search) add(block []byte) bool {
	fits := len(block) <= s.room()
	if fits {
		s.text = append(s.text, block...)
	}
	return fits
}

func (h hit) format(to []byte) []byte {
	separator := '-'
	if h.matched {
		separator = ':'
	}
	return fmt.Appendf(to, "%d%c%s\n", h.line, separator, h.text)
}

// Note adds a line of the caller's to the answer, if there is room.
func (s *Search) Note(line string) { s.add([]byte("[" + line + "]\n")) }

// Text returns the answer.
func (s *Search) Text() string {
	if s.Next == "" {
		return string(s.text)
	}
	return withNotice(s.text, fmt.Sprintf("[more matches: repeat the search with --from %s]", s.Next))
}

// cleanLines yields each line cleaned, matched, and cut to a window if it is long.
type cleanLines struct {
	*lineReader
	pattern      *regexp.Regexp
	width        int
	raw, cleaned []byte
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
	c.cleaned = clean.Line(c.cleaned[:0], text)
	for _, frame := range preview.Frames(text) {
		if frame = clean.Line(nil, frame); c.pattern.Match(frame) {
			c.cleaned, p.first, p.last = frame, true, true
			break
		}
	}
	at, matched := c.find(p)
	switch {
	case p.first && p.last && len(c.cleaned) <= c.width:
		*h = hit{p.line, c.cleaned, matched}
	case matched || p.first:
		*h = hit{p.line, c.window(p, at, matched), matched}
	}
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
