package preview

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isLetter(c byte) bool { return isLower(c | 0x20) }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }

func lower(c byte) byte {
	if isUpper(c) {
		return c | 0x20
	}
	return c
}

// byteAt reads a space outside text, so that a line's edges look like any word's.
func byteAt(text []byte, i int) byte {
	if i < 0 || i >= len(text) {
		return ' '
	}
	return text[i]
}

// skipWhile returns the first index from i whose byte is not in the class.
func skipWhile(text []byte, i int, class func(byte) bool) int {
	for i < len(text) && class(text[i]) {
		i++
	}
	return i
}

// hasPrefixFold reports whether text starts with prefix, which is in lower case.
func hasPrefixFold(text []byte, prefix string) bool {
	if len(text) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if lower(text[i]) != prefix[i] {
			return false
		}
	}
	return true
}

func hasAnyPrefix(text []byte, prefixes ...string) bool {
	for _, p := range prefixes {
		if len(text) >= len(p) && text[0] == p[0] && string(text[:len(p)]) == p {
			return true
		}
	}
	return false
}

func hasAnySuffix(text []byte, suffixes ...string) bool {
	for _, s := range suffixes {
		if at := len(text) - len(s); at >= 0 && text[at] == s[0] && string(text[at:]) == s {
			return true
		}
	}
	return false
}

// isOneOf reports whether a word is in a list that spaces separate.
func isOneOf(word, list string) bool {
	for at := 0; word != ""; at += len(word) {
		found := strings.Index(list[at:], word)
		if found < 0 {
			break
		}
		if at += found; (at == 0 || list[at-1] == ' ') && (at+len(word) == len(list) || list[at+len(word)] == ' ') {
			return true
		}
	}
	return false
}

func containsAny(text []byte, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return bytes.Contains(text, []byte(part)) })
}

// wordsOf yields the start and end of each run of letters, digits, underscores and bytes beyond ASCII.
func wordsOf(text []byte) iter.Seq2[int, int] {
	inWord := func(c byte) bool { return isAlnum(c) || c == '_' || c >= utf8.RuneSelf }
	return func(yield func(int, int) bool) {
		for at := 0; at < len(text); at++ {
			if end := skipWhile(text, at, inWord); end > at {
				if !yield(at, end) {
					return
				}
				at = end
			}
		}
	}
}

func appendLower(to, text []byte) []byte {
	for _, c := range text {
		to = append(to, lower(c))
	}
	return to
}
