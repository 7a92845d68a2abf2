package preview

import (
	"bytes"
	"slices"
)

// use is a word of the vocabulary where it stands: line[start:end], ending included.
type use struct {
	word       *word
	line       []byte
	start, end int
}

func useOf(w *word, line []byte, at int) use {
	const longestEnding = 16 // bounds the work on a line that is all one word
	end := at + len(w.text)
	return use{w, line, at, skipWhile(line[:min(end+longestEnding, len(line))], end, isLetter)}
}

func (u use) cue() cues {
	w := u.word
	switch {
	case w.cue.any(verdicts) && u.namesException():
		if u.end == len(u.line) {
			return thrown | source // with no message
		}
		return thrown
	case u.inName() || u.countsNone():
		return 0
	case w.cue.any(verdicts) && !u.stressed():
		return mention
	case u.incidental():
		return w.cue | source
	}
	return w.cue
}

// namesException recognises "ValueError: ..." and "java.io.IOException".
func (u use) namesException() bool {
	rest := u.line[u.end:]
	return isLetter(byteAt(u.line, u.start-1)) && hasAnySuffix(u.line[:u.end], "Error", "Exception", "Failure") &&
		(len(rest) == 0 || hasAnyPrefix(rest, ": ", " at ", " [", ") "))
}

// inName reports whether the word is only part of an identifier, a path or a flag.
func (u use) inName() bool {
	before, after := byteAt(u.line, u.start-1), byteAt(u.line, u.end)
	switch {
	case before == 'm' && isDigit(byteAt(u.line, u.start-2)):
		return false // a colour whose ESC was spelled out, as cat -v does
	case isAlnum(before), before == '_', before == '/', before == '\\', before == '$':
		return true
	case before == '-', before == '.':
		return byteAt(u.line, u.start-2) != '.'
	case after == '_', after == '/', after == '@', isDigit(after):
		return true
	case after == '-', after == '.':
		return isAlnum(byteAt(u.line, u.end+1))
	case after == ':':
		return byteAt(u.line, u.end+1) == ':'
	}
	word := u.line[u.start+1 : u.end]
	return slices.ContainsFunc(word, isUpper) && slices.ContainsFunc(word, isLower) && !slices.Contains(word, ' ')
}

// incidental reports whether the word stands in quotes or in the middle of a
// phrase, as in source code and comments. A program reports an error after a colon.
func (u use) incidental() bool {
	const longestSourceLine = 200
	before := u.line[:u.start]
	if hasAnyPrefix(u.line[u.start:], "panicked at ") || len(before) <= len("[") || len(before) > longestSourceLine {
		return false
	}
	return bytes.Count(before, []byte{'"'})%2 == 1 ||
		isLower(u.line[u.start]) && !bytes.Contains(before, []byte(": ")) && !hasAnySuffix(before, "] ", " [", " - ", "=")
}

// countsNone recognises "0 failed", "no errors", "Failures: 0" and "exited with 0".
func (u use) countsNone() bool {
	before := u.line[:u.start]
	if hasAnySuffix(before, "no ", "No ", "without ", " 0 ", "(0 ", "\t0 ") || string(before) == "0 " {
		return true
	}
	after := u.line[skipWhile(u.line, u.end, func(c byte) bool { return c == ':' || c == '=' || c == ' ' }):]
	after = bytes.TrimPrefix(bytes.TrimPrefix(after, []byte("with ")), []byte("code "))
	next := byteAt(after, 1)
	return byteAt(after, 0) == '0' && !isAlnum(next) && (next == ' ' || !isDigit(byteAt(after, 2)))
}

// stressed reports whether the word is a shout or a label, not part of a sentence.
func (u use) stressed() bool {
	before, after := u.line[:u.start], u.line[u.end:]
	switch {
	case hasAnyPrefix(after, "(", " =", "=", ","):
		return false
	case isUpper(u.line[u.start+1]), hasAnyPrefix(u.line[u.start:], "panicked at "), hasAnyPrefix(after, ":", "!", "[", "]"):
		return true
	case isUpper(u.line[u.start]):
		return u.start == 0
	}
	return hasAnySuffix(before, ": ", "  ", "- ", "level=")
}
