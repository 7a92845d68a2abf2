package daemon

import (
	"bytes"

	"github.com/segmentio/encoding/json"
)

// duplicateKey finds a key that one object has twice, at any depth and however it is escaped. Decoders
// differ on which of the two counts, so a caller's own checks may have seen the other. text must be valid JSON.
func duplicateKey(text []byte) (key string, found bool) {
	type member struct {
		object int // where its object starts
		key    string
	}
	seen := map[member]bool{}
	open := make([]int, 0, 8) // where each object starts that has not yet ended
	var lastString []byte
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '{':
			open = append(open, at)
		case '}':
			open = open[:len(open)-1]
		case '"':
			end := closingQuote(text, at)
			lastString, at = text[at:end+1], end
		case ':':
			m := member{open[len(open)-1], unquote(lastString)}
			if seen[m] {
				return m.key, true
			}
			seen[m] = true
		}
	}
	return "", false
}

// closingQuote finds the end of the string that opens at start. It leaps from quote to quote, so a put's content costs little.
func closingQuote(text []byte, start int) int {
	for at := start; ; {
		at += 1 + bytes.IndexByte(text[at+1:], '"')
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}

func unquote(literal []byte) string {
	if bytes.IndexByte(literal, '\\') < 0 {
		return string(literal[1 : len(literal)-1])
	}
	return string(json.Unescape(literal))
}
