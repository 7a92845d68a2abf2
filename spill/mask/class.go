package mask

import "unicode/utf8"

// A class is a set of bytes: a union of the groups below.
type class uint16

const (
	lower class = 1 << iota
	upper
	digit
	dash
	underscore
	dot
	slash
	plus
	colon
	equals
	blank
	symbol  // may stand inside a credential
	bracket // may stand inside a password, but ends a header's value
	nonASCII

	letter    = lower | upper
	alnum     = letter | digit
	base64Std = alnum | plus | slash
	base64URL = alnum | dash | underscore
)

// groups is static data, and so costs nothing at start-up. It is never written.
var groups = [utf8.RuneSelf]class{
	'-': dash, '_': underscore, '.': dot, '/': slash, '+': plus, ':': colon, '=': equals, ' ': blank, '\t': blank,
	'!': symbol, '#': symbol, '$': symbol, '%': symbol, '*': symbol, '?': symbol, '@': symbol, '^': symbol, '|': symbol, '~': symbol,
	'(': bracket, ')': bracket, '[': bracket, ']': bracket, '{': bracket, '}': bracket, ',': bracket, ';': bracket, '&': bracket,
	'0': digit, '1': digit, '2': digit, '3': digit, '4': digit, '5': digit, '6': digit, '7': digit, '8': digit, '9': digit,
	'A': upper, 'B': upper, 'C': upper, 'D': upper, 'E': upper, 'F': upper, 'G': upper, 'H': upper, 'I': upper,
	'J': upper, 'K': upper, 'L': upper, 'M': upper, 'N': upper, 'O': upper, 'P': upper, 'Q': upper, 'R': upper,
	'S': upper, 'T': upper, 'U': upper, 'V': upper, 'W': upper, 'X': upper, 'Y': upper, 'Z': upper,
	'a': lower, 'b': lower, 'c': lower, 'd': lower, 'e': lower, 'f': lower, 'g': lower, 'h': lower, 'i': lower,
	'j': lower, 'k': lower, 'l': lower, 'm': lower, 'n': lower, 'o': lower, 'p': lower, 'q': lower, 'r': lower,
	's': lower, 't': lower, 'u': lower, 'v': lower, 'w': lower, 'x': lower, 'y': lower, 'z': lower,
}

// groupOf returns no group for quotes, control characters and the like, which
// end any value.
func groupOf(b byte) class {
	if b >= utf8.RuneSelf {
		return nonASCII
	}
	return groups[b]
}

func (c class) has(b byte) bool { return c&groupOf(b) != 0 }

// prefixLen returns how many bytes at the start of text are in the class.
func (c class) prefixLen(text []byte) int {
	for i, b := range text {
		if !c.has(b) {
			return i
		}
	}
	return len(text)
}

// suffixLen returns how many bytes at the end of text are in the class.
func (c class) suffixLen(text []byte) int {
	n := 0
	for n < len(text) && c.has(text[len(text)-1-n]) {
		n++
	}
	return n
}

func (c class) hasAll(text []byte) bool { return c.prefixLen(text) == len(text) }

func (c class) count(text []byte) int {
	n := 0
	for _, b := range text {
		if c.has(b) {
			n++
		}
	}
	return n
}
