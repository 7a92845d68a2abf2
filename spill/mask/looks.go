package mask

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// looksRandom tells a generated string from words and identifiers, which have
// few digits and seldom change between kinds of character.
func looksRandom(s []byte) bool {
	changes := 0
	for i := 1; i < len(s); i++ {
		a, b := groupOf(s[i-1]), groupOf(s[i])
		if a != b && (a|b)&^alnum == 0 && (a != upper || b != lower) {
			changes++
		}
	}
	return 4*changes >= len(s) || digit.count(s) >= 4
}

// looksEncoded tells base64, of which two fifths are capitals, from paths,
// hashes, words and constants.
func looksEncoded(s []byte) bool {
	return 5*upper.count(s) >= len(s) && !(upper | underscore).hasAll(s)
}

// isWord reports whether s is spelt as prose spells a word.
func isWord(s []byte) bool {
	return len(s) > 0 && letter.has(s[0]) && (lower.hasAll(s[1:]) || upper.hasAll(s))
}

// isPath reports whether s names a file. One base64 key in 64 starts with a
// slash too.
func isPath(s []byte) bool {
	if !(base64URL | slash | dot | blank | colon | nonASCII).hasAll(bytes.TrimPrefix(s, []byte("~"))) {
		return false
	}
	if hasAnyPrefix(s, "/") {
		return bytes.ContainsAny(s[1:], "/.") && (!base64Std.hasAll(s) || !looksEncoded(s))
	}
	return hasAnyPrefix(s, "./", "../", "~/") ||
		slices.Contains([]string{".json", ".pem", ".key", ".p12", ".txt", ".yaml", ".yml"}, path.Ext(string(s)))
}

// isReference reports whether s is how a shell, a template or a format string
// names a value.
func isReference(s []byte) bool {
	switch {
	case hasAnyPrefix(s, "${", "$(", "#{", "%(", "%{", "%[", "[^", "{{", "$env:"):
		return true
	case hasAnyPrefix(s, "$"):
		name := s[1:]
		return (letter | underscore | dot).hasAll(name) || (upper | digit | underscore).hasAll(name)
	case hasAnyPrefix(s, "%"):
		return len(s) <= 2 || (upper | underscore).hasAll(bytes.Trim(s, "%"))
	case hasAnyPrefix(s, "{", "["):
		return bytes.ContainsAny(s[len(s)-1:], "}]")
	}
	return false
}

// isPlaceholder reports whether s only stands where a secret would: a
// reference, another tool's mask, or a hint such as YOUR_TOKEN.
func isPlaceholder(s []byte) bool {
	if isReference(s) || len(bytes.Trim(s, "*xX.")) == 0 || len(s) <= 9 && hasAnyPrefix(s, "MYTOKEN") {
		return true
	}
	if !(letter | underscore | dash).hasAll(s) {
		return false
	}
	hint := strings.ToLower(string(s))
	return strings.HasPrefix(hint, "your") ||
		slices.Contains([]string{"redacted", "masked", "hidden", "filtered", "undefined"}, hint) ||
		(upper|underscore).hasAll(s) && isSecretName(string(s))
}

func hasAnyPrefix(s []byte, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return len(s) >= len(p) && string(s[:len(p)]) == p })
}

func hasAnySuffix(s []byte, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(p string) bool { return len(s) >= len(p) && string(s[len(s)-len(p):]) == p })
}
