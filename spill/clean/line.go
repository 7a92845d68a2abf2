// Package clean turns raw terminal output into the text a person would have seen.
package clean

import "unicode/utf8"

const (
	escape = 0x1b
	del    = 0x7f
)

// Line appends to dst what a terminal would leave of one line, given without
// its "\n". Escape sequences are dropped, and of a redraw by carriage return or
// backspace only the last frame stays. A NUL shows as "␀", other controls but tab
// are dropped, and each run of invalid UTF-8 becomes one U+FFFD.
func Line(dst, line []byte) []byte {
	s := screen{text: dst, start: len(dst), cursor: len(dst)}
	for len(line) > 0 {
		n := plainPrefix(line)
		if n > 0 {
			s.print(line[:n])
		} else {
			n = s.control(line)
		}
		line = line[n:]
	}
	return s.text
}

// screen is one row of a terminal, held in text[start:]. Moving the cursor back
// erases nothing, so a trailing CR loses nothing. Printing erases all that
// follows the cursor, so a short frame leaves no scraps of a longer one.
type screen struct {
	text          []byte
	start, cursor int
}

func (s *screen) print(text []byte) {
	s.text = append(s.text[:s.cursor], text...)
	s.cursor = len(s.text)
}

// control acts on the unprintable start of p, and returns how many bytes that took.
func (s *screen) control(p []byte) int {
	switch c := p[0]; {
	case c == escape:
		n := escapeLen(p)
		s.obey(p[:n])
		return n
	case c == '\r':
		s.cursor = s.start
	case c == '\b':
		_, n := utf8.DecodeLastRune(s.text[s.start:s.cursor])
		s.cursor -= n
	case c == 0:
		s.print([]byte("␀"))
	case c >= utf8.RuneSelf:
		if n := invalid(p); n > 0 {
			s.print([]byte("\uFFFD"))
			return n
		}
		return 2 // a C1 control
	}
	return 1
}

// obey carries out the escape sequences that programs use to redraw a line.
func (s *screen) obey(sequence []byte) {
	switch string(sequence[1:]) {
	case "[G", "[0G", "[1G":
		s.cursor = s.start
	case "[K", "[0K":
		s.text = s.text[:s.cursor]
	case "[1K", "[2K":
		s.text, s.cursor = s.text[:s.start], s.start
	}
}
