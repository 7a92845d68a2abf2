package mask

import (
	"bytes"
	"slices"
)

// endsInPort reports whether a rule holds back the end of a URL that may yet turn out to be user:password, but far more often is host:port.
func (r *rule) endsInPort(held []byte) bool {
	return r.trigger == urlTrigger && len(held) <= len("65535") && digit.hasAll(held)
}

// Peek returns the start of what Write has held back, as far as it does not look like the start of a secret.
// It lets a reader see a prompt, or a ready line, that no more output follows. The same bytes are passed on later as usual.
func (m *Writer) Peek() []byte {
	s := m.scanner
	end := s.base + int64(s.peekLimit())
	if end <= m.sent {
		return nil
	}
	text := slices.Clone(s.slice(m.sent, end))
	lastLine := scanner{}
	for _, pattern := range s.patterns {
		lastLine.matchLine(pattern, s.window[s.lineStart-s.base:], s.lineStart)
	}
	for _, found := range slices.Concat(s.spans, lastLine.spans, []span{{end: m.covered}}) {
		if from, to := max(found.start, m.sent), min(found.end, end); from < to {
			overwrite(text[from-m.sent : to-m.sent])
		}
	}
	return text
}

// peekLimit returns where in the window the first unfinished secret may start.
func (s *scanner) peekLimit() int {
	// tooFewToTell is how many of a secret's first bytes any line may end in by chance.
	const tooFewToTell = 2
	limit := len(s.window)
	for _, r := range s.rules {
		if hold := int(r.hold - s.base); r.waiting != nil && !r.endsInPort(s.window[hold:]) {
			limit = min(limit, hold)
		}
		if start := s.partialTrigger(r); len(s.window)-start > tooFewToTell {
			limit = min(limit, start)
		}
	}
	// The last word may be the start of a pattern's match, unless the line lacks what every match starts with.
	for _, pattern := range s.patterns {
		if prefix, _ := pattern.LiteralPrefix(); bytes.Contains(s.window[s.lineStart-s.base:], []byte(prefix)) {
			limit = min(limit, bytes.LastIndexAny(s.window, " \t\r\n")+1)
		}
	}
	return limit
}
