package mask

import (
	"bytes"
	"regexp"
)

// patternOverlap is the longest match that is found across two pieces of a line longer than lookAhead.
const patternOverlap = 4 << 10

// scanPatterns applies the user's regular expressions to each line that has ended, and holds back the one that has not.
// The sieve cannot serve them, since they need have no literal in them.
func (s *scanner) scanPatterns() {
	from := int(s.lineStart - s.base)
	var possible []*regexp.Regexp
	for _, pattern := range s.patterns {
		if prefix, _ := pattern.LiteralPrefix(); bytes.Contains(s.window[from:], []byte(prefix)) {
			possible = append(possible, pattern)
		}
	}
	for from < len(s.window) {
		line := s.window[from:min(len(s.window), from+lookAhead)]
		next := len(s.window)
		if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
			line, next = line[:end], from+end+1
		} else if len(line) == lookAhead {
			next = from + lookAhead - patternOverlap
		} else if !s.last {
			break
		}
		for _, pattern := range possible {
			s.matchLine(pattern, line, s.base+int64(from))
		}
		from = next
	}
	s.lineStart, s.hold, s.resume = s.base+int64(from), min(s.hold, from), min(s.resume, from)
}

// matchLine hides each match or, if the pattern has a group named "secret", that part of it.
func (s *scanner) matchLine(pattern *regexp.Regexp, line []byte, offset int64) {
	group := 2 * max(0, pattern.SubexpIndex("secret"))
	for _, match := range pattern.FindAllSubmatchIndex(line, -1) {
		if match[group] < match[group+1] {
			s.add(span{start: offset + int64(match[group]), end: offset + int64(match[group+1]), secrets: 1})
		}
	}
}
