package clean

import (
	"bytes"
	"unicode/utf8"
)

// escapeLen returns the length of the ECMA-48 sequence that starts p. A
// malformed one ends before the first byte that cannot belong to it, so that a
// stray ESC swallows no text.
func escapeLen(p []byte) int {
	if len(p) == 1 {
		return 1
	}
	switch p[1] {
	case '[':
		return finish(p, skip(p, 2, '?'))
	case ']', 'P', 'X', '^', '_':
		return stringLen(p)
	}
	return finish(p, skip(p, 1, '/'))
}

// skip returns the first index from i whose byte is a control or above hi.
func skip(p []byte, i int, hi byte) int {
	for i < len(p) && ' ' <= p[i] && p[i] <= hi {
		i++
	}
	return i
}

// finish takes in a sequence's final byte, if p[i] is one.
func finish(p []byte, i int) int {
	if i < len(p) && '0' <= p[i] && p[i] <= '~' {
		return i + 1
	}
	return i
}

// stringLen measures a control string, such as a window title or a hyperlink's
// target. It ends with BEL or at the next ESC, which is normally that of the
// terminator "ESC \". One that never ends is shown as text.
func stringLen(p []byte) int {
	for i := 2; i < len(p); i++ {
		switch p[i] {
		case '\a':
			return i + 1
		case escape:
			return i
		}
	}
	return 2
}

// MaxUnfinished is the most bytes that Unfinished counts, and all that it needs to see of a text.
const MaxUnfinished = 256

// Unfinished counts the bytes at the end of a text that only start a character or an
// escape sequence. Whoever cleans output in pieces leaves those for the next piece.
func Unfinished(text []byte) int {
	text = text[max(0, len(text)-MaxUnfinished):]
	text = text[bytes.LastIndexByte(text, '\n')+1:]
	if start := bytes.LastIndexByte(text, escape); start >= 0 && isOpen(text[start:]) {
		// A last ESC may be the first half of what ends a control string.
		if before := bytes.LastIndexByte(text[:start], escape); start == len(text)-1 && before >= 0 && isOpen(text[before:start]) {
			start = before
		}
		return len(text) - start
	}
	for n := 1; n <= min(utf8.UTFMax-1, len(text)); n++ {
		if rest := text[len(text)-n:]; utf8.RuneStart(rest[0]) && !utf8.FullRune(rest) {
			return n
		}
	}
	return 0
}

// isOpen reports whether all of p is the start of one sequence.
func isOpen(p []byte) bool {
	if len(p) == 1 {
		return true
	}
	switch p[1] {
	case '[':
		return skip(p, 2, '?') == len(p)
	case ']', 'P', 'X', '^', '_':
		return bytes.IndexByte(p, '\a') < 0
	}
	return skip(p, 1, '/') == len(p)
}
