package clean

import (
	"encoding/binary"
	"unicode"
	"unicode/utf8"
)

// plainPrefix returns how many leading bytes of p a terminal would simply show.
func plainPrefix(p []byte) int {
	i := 0
	for i < len(p) {
		for i+8 <= len(p) && visibleASCII(binary.LittleEndian.Uint64(p[i:])) {
			i += 8
		}
		for i < len(p) && (' ' <= p[i] && p[i] < del || p[i] == '\t') {
			i++
		}
		if i == len(p) || p[i] < utf8.RuneSelf {
			break
		}
		r, n := utf8.DecodeRune(p[i:])
		if n == 1 || unicode.IsControl(r) {
			break
		}
		i += n
	}
	return i
}

// invalid returns how many leading bytes of p belong to no character.
func invalid(p []byte) int {
	i := 0
	for i < len(p) && p[i] >= utf8.RuneSelf {
		if _, n := utf8.DecodeRune(p[i:]); n > 1 {
			break
		}
		i++
	}
	return i
}

// visibleASCII reports whether all eight bytes of word lie in ' '..'~'.
func visibleASCII(word uint64) bool {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	return (word|(word+ones)|(word-' '*ones))&highBits == 0
}
