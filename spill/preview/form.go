package preview

import (
	"bytes"
)

// passes recognises the report of a test that went well, whatever its name holds.
func passes(text []byte) bool {
	bare := text[skipWhile(text, 0, func(c byte) bool { return c == '-' || c == '=' || c == '[' || c == ' ' }):]
	switch string(bare[:skipWhile(bare, 0, isLetter)]) {
	case "ok", "OK", "PASS", "PASSED", "SKIP", "SKIPPED":
		return !bytes.Contains(bare, []byte(" FAIL"))
	case "Passed", "XFAIL":
		return true
	}
	return hasAnyPrefix(text, "✓", "✔", "√", "✅", "[+] ", "(pass) ", "○ ", "↷ ") ||
		hasAnySuffix(text, ". ok", "... done", "..ok", ". OK", "[OK]", " PASSED", " SKIPPED", " ✓", " ✔") ||
		hasAnySuffix(text, "%]") && containsAny(text, " PASSED ", " SKIPPED ", " XFAIL ") ||
		hasAnySuffix(text, " sec") && containsAny(text, " Passed ") || hasAnySuffix(text, " s = .", " s = S") || hasAnySuffix(text, ")") && containsAny(text, "\t.: (")
}

// startsTest recognises the line before a test's output.
func startsTest(text []byte) bool {
	return hasAnyPrefix(text, "=== RUN ", "=== PAUSE ", "=== CONT ", "=== NAME ", "[ RUN ", "# Subtest: ")
}

// isTodo recognises a failure that the test itself expects.
func isTodo(text []byte) bool {
	return hasAnyPrefix(text, "not ok ") && containsAny(text, "# TODO", "# todo", "# SKIP") || containsAny(text, "Failed (TODO)") || hasAnySuffix(text, "... expected failure")
}

// formCues reads a line's punctuation rather than its words.
func formCues(text []byte) cues {
	var c cues
	if hasAnyPrefix(text, "✖", "✗", "✘", "✕", "×", "❌", "●", "[-] ", "E  ", "not ok ") {
		c |= failed
	}
	if n := skipWhile(text, 0, isDigit); n > 0 && hasAnyPrefix(text[n:], ") ") {
		c |= numbered
	}
	if last := text[len(text)-1]; last == '^' || last == '~' || hasAnyPrefix(text, "+ ", "- ", "@@ ", "--> ") {
		c |= detail
	}
	if hasAnyPrefix(text, "//", "/*", "* ", "** ", "# ", "+", "case ", "class ", "except ", "raise ", "return ", "throw ") ||
		hasAnySuffix(text, "{", ";", ",", "(") {
		c |= source
	}
	gutter := bytes.TrimLeft(text, "=> 0123456789")
	if hasAnyPrefix(gutter, "|", "│") && !containsAny(text, "─") || hasAnyPrefix(gutter, ":  ") || hasAnyPrefix(text, "^", "~~") {
		c |= quoted
		if containsAny(text, "^ ", "^-- ") && !isDigit(text[0]) && !isRule(text) {
			c |= pointing
		}
	}
	switch {
	case hasAnyPrefix(text, "at ", "by 0x", "from ", `File "`), text[0] == '#' && isDigit(byteAt(text, 1)):
		c |= traced
	case hasLocation(text):
		c |= location
	}
	return c
}

// hasLocation looks for a file's extension followed by a line number.
func hasLocation(text []byte) bool {
	if _, rest, found := bytes.Cut(text, []byte(" line ")); found && isDigit(byteAt(rest, 0)) {
		return true
	}
	for {
		dot := bytes.IndexByte(text, '.')
		if dot < 0 {
			return false
		}
		text = text[dot+1:]
		n := skipWhile(text, 0, isLetter)
		if after := byteAt(text, n); 0 < n && n <= 6 && (after == ':' || after == '(') && (isDigit(byteAt(text, n+1)) || byteAt(text, n+1) == '[' && isDigit(byteAt(text, n+2))) {
			return true
		}
	}
}

// paintedRed looks for an SGR sequence that picks red.
func paintedRed(raw []byte) bool {
	for {
		_, rest, found := bytes.Cut(raw, []byte("\x1b["))
		if !found {
			return false
		}
		n := skipWhile(rest, 0, func(c byte) bool { return isDigit(c) || c == ';' })
		if byteAt(rest, n) == 'm' && !bytes.Contains(rest[:n], []byte("8;")) {
			for code := range bytes.SplitSeq(rest[:n], []byte{';'}) {
				if string(code) == "31" || string(code) == "91" || string(code) == "41" {
					return true
				}
			}
		}
		raw = rest
	}
}

// trimTimestamp removes a leading date or time, such as "[12:00:01] ", or a process's id, as in "==123== ".
func trimTimestamp(line []byte) []byte {
	if pid := skipWhile(line, len("=="), isDigit); hasAnyPrefix(line, "==") && hasAnyPrefix(line[min(pid, len(line)):], "== ") {
		return line[pid+len("== "):]
	}
	n := skipWhile(line, 0, func(c byte) bool { return '+' <= c && c <= ':' || c == '[' || c == ']' || c == 'T' || c == 'Z' })
	if n < len("12:00:01") || byteAt(line, n) != ' ' || bytes.Count(line[:n], []byte{':'}) < 2 {
		return line
	}
	return line[min(n+1, len(line)):]
}
