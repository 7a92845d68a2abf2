package preview

import (
	"bytes"
	"strings"
)

// roleCues reads what part a line plays in the report of a failure. c is what its words and its form say.
func roleCues(text []byte, c cues) (role cues) {
	if c.any(quoted) {
		return 0
	}
	// Some runners put a mark before every line of a failure's details.
	bare := text
	if hasAnyPrefix(text, "E  ", "#  ", "# ") {
		bare = bytes.TrimLeft(text[1:], " ")
	}
	isError := hasAnyPrefix(text, "E  ")
	switch {
	case isTally(bare) && !isError:
		return tallied
	case isLibraryFrame(text, c):
		return library
	case namesFailedTest(bare, c):
		role = named
	case isChange(bare):
		role = changed
	case givesValue(bare):
		role = valued
	case isError, hasAnySuffix(text, ": Failure"):
		role = labelled | failed
	}
	if hasAnyPrefix(bare, "Failure/Error: ", "> ", "expect(", "code: ", "failureType: ", "name: ", "? ") {
		role |= echoed
	}
	return role
}

func namesFailedTest(text []byte, c cues) bool {
	isBanner := hasAnyPrefix(text, "___", "_ ") && hasAnySuffix(text, "_") || hasAnyPrefix(text, "---- ") && hasAnySuffix(text, " ----")
	if isBanner {
		return !isRule(bytes.ReplaceAll(text, []byte("_"), nil))
	}
	if c.any(numbered) || containsAny(text, "✖", "✗", "✘", "✕", "❌") || hasAnyPrefix(text, "× ", "● ", "[-] ", "not ok ", "(fail) ", "Failed test ") {
		return !hasAnyPrefix(text, "● Console")
	}
	if string(text) == "Failure:" || string(text) == "Error:" || hasAnyPrefix(text, "ERROR: test", "ERROR test", "Failure: test", "Error: test_") || hasAnySuffix(text, "... ERROR", " s = F", " s = E") {
		return true
	}
	for from, to := range wordsOf(text[:min(len(text), longLine)]) {
		if word := string(text[from:to]); word == "FAIL" || word == "FAILED" || word == "FAILURE" && from > 4 {
			return c.any(failed) && (!c.any(source) || !hasAnyPrefix(text, "//", "+"))
		}
	}
	return false
}

// isChange recognises a removed or added line, and not the heading of a diff.
func isChange(text []byte) bool {
	if !hasAnyPrefix(text, "-", "+") || hasAnyPrefix(text, "--", "++", "->") || isRule(text) {
		return false
	}
	const longestHeading = 30
	return len(text) > longestHeading || !containsAny(bytes.ToLower(text), "expected", "received", "actual")
}

// givesValue recognises one side of a comparison, or both.
func givesValue(text []byte) bool {
	const sides = "expected expecting actual got want wanted received left right obtained found but given which"
	for from, to := range wordsOf(text) {
		separator := ":"
		if text[0] == '$' {
			separator = "="
		}
		label := bytes.Index(text[to:min(len(text), to+len(" value to equal:"))], []byte(separator))
		hasValue := label >= 0 && len(bytes.TrimSpace(text[to+label+1:])) > 0
		return from <= 1 && to <= longLine && isOneOf(strings.ToLower(string(text[from:to])), sides) && (hasValue || label < 0 && len(text)-to > 2 && text[to] == ' ' && text[to+1] != '=') ||
			hasAnySuffix(text, " expected but was") || containsAny(text, " != ", " !== ") && !hasAnyPrefix(text, "assert", "if ", "AssertionError")
	}
	return false
}

// isTally recognises a count such as "3 failed, 40 passed", "Failures: 2" or "Found 9 errors".
func isTally(text []byte) bool {
	const counted = "passed failed passing failing failures failure errors error problems problem examples test tests runs assertions warnings subtests pass fail"
	const longestTally, longestCount, wordsPerCount = 160, 6, 9
	if len(text) > longestTally || hasLocation(text) {
		return false
	}
	isCounted := func(word []byte) bool {
		return len(word) > len("run") && len(word) <= len("assertions") && isOneOf(strings.ToLower(string(word)), counted)
	}
	isNumber := func(word []byte) bool {
		return len(word) > 0 && len(word) <= longestCount && skipWhile(word, 0, isDigit) == len(word)
	}
	var previous []byte
	words, counts := 0, 0
	for from, to := range wordsOf(text) {
		word, before := text[from:to], text[:from]
		// "3 failed", but not "line:3 error:"; and "Failures: 3", but not "error: 404".
		numberFirst := isNumber(previous) && hasAnySuffix(before, string(previous)+" ") && byteAt(text, from-len(previous)-2) != ':' && byteAt(text, to) != ':' && isCounted(word)
		numberLast := isNumber(word) && hasAnySuffix(before, ": ", "=", ":   ") && !bytes.EqualFold(previous, []byte("error")) && isCounted(previous)
		previous, words, counts = word, words+1, counts+count(numberFirst || numberLast)
	}
	return counts > 0 && words <= wordsPerCount*counts
}

// isLibraryFrame recognises a frame in a language's own code, or in an installed package.
func isLibraryFrame(text []byte, c cues) bool {
	isFrame := c.any(traced) || c.any(location) && !c.any(verdicts) && bytes.Count(text, []byte(" ")) <= 4 || hasAnySuffix(text, "(Native Method)")
	return isFrame && containsAny(text,
		"node_modules/", "node:", "site-packages/", "dist-packages/", "/lib/python", "<frozen ", "/gems/", "/lib/ruby/", "<internal:", "/vendor/",
		"/usr/lib", "/usr/include/", "/go/src/", "/pkg/mod/", "_testmain.go", "/rustc/", "/.cargo/", "/.rustup/", "sysdeps/", "/csu/", "libsanitizer", "compiler-rt",
		"java.base/", "jdk.internal", "sun.reflect", "org.junit", "org.gradle", "org.apache.maven", "org.springframework", "org.assertj", "org.hamcrest", "at System.", "at Microsoft.",
		" in _start", "(<anonymous>)")
}

// isFileName recognises a line that only names a file.
func isFileName(text []byte) bool {
	text = bytes.TrimSuffix(bytes.TrimSpace(trimTimestamp(text)), []byte(":"))
	if rest, found := bytes.CutPrefix(text, []byte("filePath=")); found {
		text, _, _ = bytes.Cut(rest, []byte(" "))
	}
	dot := bytes.LastIndexByte(text, '.')
	return dot > 0 && len(text)-dot <= 7 && len(text)-dot > 1 && skipWhile(text, dot+1, isLetter) == len(text) && !bytes.ContainsAny(text, " (=")
}
