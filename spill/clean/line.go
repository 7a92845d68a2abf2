// Package clean turns raw terminal output into the text a person would have seen.
package clean

import (
	"unicode/utf8"
)

const (
	backspace = '\b'
	bell      = '\a'
	escape    = 0x1b
	del       = 0x7f
)

// Line appends to dst what a terminal would leave of one line, given without
// its "\n". Escape sequences are dropped, and of a carriage-return redraw only
// the last frame stays. A backspace takes back a character, a NUL shows as "␀",
// other controls but tab are dropped, and each run of invalid UTF-8 becomes U+FFFD.
func Line(dst, line []byte) []byte {
	s := screen{text: dst, start: len(dst)}
	for len(line) > 0 {
		if n := printable(line); n > 0 {
			s.print(line[:n])
			line = line[n:]
			continue
		}
		line = line[s.control(line):]
	}
	return s.text
}

// screen is one terminal row, held in text[start:].
type screen struct {
	text  []byte
	start int
	// home says that the cursor went back to the first column. The old frame
	// stays until something replaces it, so a trailing CR loses nothing.
	home bool
	// garbled says that the last thing printed stands for invalid UTF-8.
	garbled bool
}

func (s *screen) print(text []byte) {
	if s.home {
		s.erase()
	}
	s.text, s.garbled = append(s.text, text...), false
}

func (s *screen) erase() {
	s.text, s.home, s.garbled = s.text[:s.start], false, false
}

// control acts on the unprintable start of p, and returns how many bytes that took.
func (s *screen) control(p []byte) int {
	switch c := p[0]; {
	case c == escape:
		n := escapeLen(p)
		s.obey(p[:n])
		return n
	case c == '\r':
		s.home, s.garbled = true, false
	case c == backspace && !s.home:
		_, n := utf8.DecodeLastRune(s.text[s.start:])
		s.text, s.garbled = s.text[:len(s.text)-n], false
	case c == 0:
		s.print([]byte("␀"))
	case c >= utf8.RuneSelf:
		if _, n := utf8.DecodeRune(p); n > 1 {
			return n // a C1 control
		}
		if !s.garbled {
			s.print([]byte("\uFFFD"))
			s.garbled = true
		}
	}
	return 1
}

// obey carries out the escape sequences that programs use to redraw a line.
func (s *screen) obey(sequence []byte) {
	switch string(sequence[1:]) {
	case "[G", "[0G", "[1G":
		s.home, s.garbled = true, false
	case "[1K", "[2K":
		s.erase()
	case "[K", "[0K":
		if s.home {
			s.erase()
		}
	}
}
