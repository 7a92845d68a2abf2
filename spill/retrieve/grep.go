package retrieve

import (
	"fmt"
	"slices"
)

// report writes one log's part of an answer, from the lines that it is given.
type report struct {
	*Search
	id       string
	fromLine int64
	lines    cleanLines
	// before holds the last lines that were not shown, as context for the next match.
	before               []hit
	lastShown, lastMatch int64
	counted              int
	// full is set once no more of the log is wanted.
	full bool
}

func (s *Search) newReport(id string, f *finder, fromLine int64) *report {
	return &report{Search: s, id: id, fromLine: fromLine, lines: cleanLines{pattern: s.Pattern, finder: f, width: min(maxShown, max(1, s.room()/2))}}
}

// readThrough takes the lines from where the reader stands, up to a last one.
func (r *report) readThrough(last int64) error {
	for !r.full && r.lines.line < last {
		h, ok := r.lines.next()
		if !ok {
			break
		}
		h.matched = h.matched != r.Invert
		r.addLine(h)
	}
	return r.lines.err
}

func (r *report) addLine(h hit) {
	switch selected := h.matched && h.line >= r.fromLine; {
	case r.Count:
		if selected {
			r.addCount(1)
		}
	case selected:
		if r.Matches == r.MaxMatches || !r.addMatch(r.id, r.lastShown, append(r.before, h)) {
			r.Next, r.full = fmt.Sprintf("%s:%d", r.id, h.line), true
		}
		r.before, r.lastShown, r.lastMatch = r.before[:0], h.line, h.line
	case r.lastMatch > 0 && h.line == r.lastShown+1 && h.line <= r.lastMatch+int64(r.Context) && r.add(h.format(nil)):
		r.lastShown = h.line
	case r.Context > 0:
		h.text, h.matched = slices.Clone(h.text), false
		r.before = append(r.before[max(0, len(r.before)+1-r.Context):], h)
	}
}

// addCount stops at MaxMatches for each log, as grep -c -m does.
func (r *report) addCount(lines int64) {
	r.counted += int(min(lines, int64(r.MaxMatches-r.counted)))
	r.full = r.counted == r.MaxMatches
}

// finish reports whether the answer has room for another log.
func (r *report) finish() (more bool) {
	if !r.Count {
		return !r.full
	}
	line := fmt.Appendf(nil, "%d\n", r.counted)
	if r.Named {
		if line = fmt.Appendf(nil, "%s:%s", r.id, line); r.counted == 0 {
			return true
		}
	}
	if len(line) > r.room() && r.Matches > 0 {
		r.Next = fmt.Sprintf("%s:%d", r.id, r.fromLine)
		return false
	}
	r.text, r.Matches = append(r.text, line...), r.Matches+r.counted
	return true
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
	if s.Next == "" || s.NoHints {
		return string(s.text)
	}
	return withNotice(s.text, fmt.Sprintf("[more matches: repeat the search with --from %s]", s.Next))
}
