package mask

import (
	"bytes"
	"regexp"
	"slices"
)

// A step reads a bounded stretch of text and hides what is secret in it. It
// returns the step that carries on from where it stopped, or nil. A step may be
// run again on the same text, so it changes nothing but its cursor.
type step func(*cursor) step

// A rule finds one kind of secret.
type rule struct {
	trigger string // what a match starts with; at least three bytes
	anyCase bool   // the trigger is given in lower case, and matches any
	private bool   // the trigger is itself part of the secret
	first   step   // runs with the cursor at the start of the trigger

	// The rule has read the stream up to offset and never goes back, which keeps
	// its time linear.
	offset  int64
	waiting step  // the step at offset, if it needs more input
	hold    int64 // the offset from which that step may yet hide something
	counted bool  // the current match has hidden something
}

// A span is a stretch of the stream to be masked.
type span struct {
	start, end int64
	secrets    int // 1 for the first span of a match, else 0
}

// A scanner runs rules over a sliding window of the stream.
type scanner struct {
	rules          []*rule
	sieve          *sieve
	longestTrigger int
	patterns       []*regexp.Regexp
	lineStart      int64 // the stream offset up to which the patterns have been applied

	window []byte
	base   int64 // the stream offset of window[0]
	resume int   // triggers that start before window[resume] are dealt with
	last   bool  // no input follows the window
	hold   int   // a secret not yet found may start at window[hold]
	spans  []span
	cursor cursor
}

func newScanner(rules []*rule, patterns []*regexp.Regexp) *scanner {
	s := &scanner{rules: rules, sieve: newSieve(rules), patterns: patterns}
	for _, r := range rules {
		s.longestTrigger = max(s.longestTrigger, len(r.trigger))
	}
	return s
}

// scan takes the next block of the stream, and returns the offset before which
// no further span will start.
func (s *scanner) scan(block []byte, last bool) int64 {
	s.slide(block)
	s.last, s.hold = last, len(s.window)
	from := s.resume
	s.resume = max(from, len(s.window)-s.longestTrigger)

	for _, r := range s.rules {
		if r.waiting != nil {
			s.run(r, r.waiting)
		}
		if !last {
			s.hold = min(s.hold, s.partialTrigger(r))
		}
	}
	for start, r := range s.sieve.triggers(s.window, from) {
		if offset := s.base + int64(start); offset >= r.offset && r.waiting == nil {
			r.offset, r.counted = offset, false
			s.run(r, r.first)
		}
	}
	if len(s.patterns) > 0 {
		s.scanPatterns()
	}
	return s.base + int64(s.hold)
}

// slide drops the text that no rule can read again, and appends block.
func (s *scanner) slide(block []byte) {
	done := max(0, s.resume-lookBehind)
	s.window = append(append(s.window[:0], s.window[done:]...), block...)
	s.base += int64(done)
	s.resume -= done
}

// run takes a rule's steps until its match ends or the input does.
func (s *scanner) run(r *rule, next step) {
	c := &s.cursor
	for r.waiting = nil; next != nil; {
		start := int(r.offset - s.base)
		c.reset(s.window, start, s.last)
		current := next
		if next = current(c); c.starved {
			r.waiting, r.hold = current, s.base+int64(c.hold)
			s.hold, s.resume = min(s.hold, c.hold), min(s.resume, start)
			return
		}
		for _, h := range c.hidden {
			found := span{start: s.base + int64(h.start), end: s.base + int64(h.end)}
			if !r.counted {
				found.secrets, r.counted = 1, true
			}
			s.add(found)
		}
		r.offset = s.base + int64(max(c.pos, start+1))
	}
}

// add joins found to the span before it if they overlap, or else a secret that
// repeats itself would take a span for every byte.
func (s *scanner) add(found span) {
	if n := len(s.spans) - 1; n >= 0 && s.spans[n].start < found.start && found.start < s.spans[n].end {
		s.spans[n].end = max(s.spans[n].end, found.end)
		return
	}
	s.spans = append(s.spans, found)
}

// partialTrigger returns where the window ends in the start of a rule's trigger, if that is private. Otherwise it returns the window's end.
func (s *scanner) partialTrigger(r *rule) int {
	for i := max(0, len(s.window)-len(r.trigger)+1); r.private && i < len(s.window); i++ {
		if s.window[i] == r.trigger[0] && bytes.HasPrefix([]byte(r.trigger), s.window[i:]) {
			return i
		}
	}
	return len(s.window)
}

// slice returns the text between two stream offsets, valid until the next scan.
func (s *scanner) slice(start, end int64) []byte {
	return s.window[start-s.base : end-s.base]
}

// takeSpans removes and returns the spans that start before offset.
func (s *scanner) takeSpans(offset int64) []span {
	taken := s.spans
	s.spans = nil
	return slices.DeleteFunc(taken, func(found span) bool {
		if found.start >= offset {
			s.spans = append(s.spans, found)
		}
		return found.start >= offset
	})
}
