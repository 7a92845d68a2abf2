package preview

import (
	"bytes"
	"cmp"
)

// noise is why a row is known to explain no failure. The zero value is a row that may.
type noise uint8

const (
	passedTest noise = iota + 1
	warningLine
	noteLine
	logLine
	loggedError
	libraryFrame
	// attached rows belong to a row of another kind, and are not counted by themselves.
	attached
	noiseKinds
)

// markNoise gives each row its noise, which depends on the rows around it.
func markNoise(rows []row) {
	defer keepLastErrors(rows)
	parent := -1 // the noisy row that deeper rows belong to
	for i := range rows {
		r := &rows[i]
		if parent >= 0 && !r.follows(&rows[i-1]) {
			parent = -1
		}
		switch c := r.cues; {
		case c.any(starts):
			r.noise, parent = passedTest, -1
			continue
		case c.any(passing):
			r.noise = passedTest
			markSurvived(rows[:i], r)
		case c.any(named):
		case c.any(minor) && isNote(r.text) && parent < 0 && followsError(rows[:i]) && !hasAnyPrefix(r.text, "/usr/"): // it belongs to that error
		case c.any(minor):
			r.noise = warningLine
			if isNote(r.text) {
				r.noise = noteLine
			}
			for j := i - leadIn(rows, i); j < i; j++ {
				rows[j].noise = cmp.Or(rows[j].noise, attached)
			}
		case c.any(chatter) && !c.any(failed|thrown):
			r.noise = logLine
		case parent >= 0 && continues(&rows[parent], r):
			r.noise = attached
			continue
		case c.any(logged) && !c.any(thrown|location|comparison) || c.any(logged) && hasAnyPrefix(bytes.TrimSpace(r.text), "console."):
			r.noise = loggedError
		case isBuildStep(r.text) && !c.any(verdicts|fault), hasAnyPrefix(r.text, "stdout | ", "stderr | "):
			r.noise = attached
		case c.any(library):
			r.noise = libraryFrame
			// Go and Rust name the function on the line before.
			if i > 0 && rows[i-1].indent < r.indent && rows[i-1].noise == 0 && isFunctionLine(rows[i-1]) {
				rows[i-1].noise = attached
			}
		case isHexDump(r.text), i > 0 && rows[i-1].noise == attached && parent >= 0 && isHexDump(rows[parent].text) && isLegend(r.text):
			r.noise = attached
			if !isHexDump(r.text) {
				continue
			}
		}
		parent = -1
		if r.noise != 0 {
			parent = i
		}
	}
}

// leadIn counts the rows before a diagnostic that say where it is: "In function f:", "required from here", or a place and its source code.
func leadIn(rows []row, i int) (n int) {
	if rows[i].cues.any(quoted) {
		for n = 1; n <= min(i, 4) && !rows[i-n].cues.any(blank); n++ {
			if rows[i-n].cues.any(location) && hasAnySuffix(rows[i-n].text, ":") {
				return n
			}
		}
		return 0
	}
	for ; n < i && !rows[i-n-1].cues.any(verdicts|minor); n++ {
		if text := rows[i-n-1].text; !containsAny(text, " from ") || !hasLocation(text) {
			return n + count(hasAnySuffix(text, ":") && containsAny(text, ": ") && !rows[i-n-1].cues.any(quoted))
		}
	}
	return n
}

// keepLastErrors takes back the errors that were logged at the very end, where a build tool says why it gave up.
func keepLastErrors(rows []row) {
	const mostChatter = 12
	for i, chatter := len(rows)-1, 0; i >= 0 && rows[i].noise != passedTest && chatter < mostChatter; i-- {
		if chatter += count(rows[i].noise == logLine); rows[i].cues.any(logged) {
			rows[i].noise, rows[i].cues = 0, rows[i].cues|final
		}
	}
}

// continues reports whether a row is part of a noisy one before it, as a warning's source code or a log call's stack is.
func continues(parent, r *row) bool {
	isConsole := hasAnyPrefix(bytes.TrimSpace(parent.text), "console.")
	switch {
	case r.cues.any(blank):
		return isConsole
	case isConsole:
		return r.indent > parent.indent
	case parent.cues.any(todo):
		return !r.cues.any(named) && (r.indent > parent.indent || hasAnyPrefix(r.text, "#  "))
	case r.cues.any(failed|thrown) || r.cues.any(erred) && !r.cues.any(quoted) || parent.noise == loggedError:
		return false
	case parent.cues.any(minor):
		return r.indent > parent.indent || r.cues.any(quoted)
	case parent.noise == logLine:
		return false
	}
	return r.indent > parent.indent
}

// markSurvived takes the rows just before a passing test for what that test logged. If a line
// says that they are this test's, they may even tell of errors. If it names another, they are not this one's.
func markSurvived(before []row, passed *row) {
	const reach = 40
	from, alarming := len(before), false
	for ; from > 0 && before[from-1].noise != passedTest; from-- {
		c := before[from-1].cues
		if c.any(named) || len(before)-from > reach {
			return
		}
		alarming = alarming || c.any(thrown|comparison|traced) || isCause(&before[from-1]) && !c.any(logged)
	}
	if from == 0 {
		return
	}
	if opener := &before[from-1]; opener.cues.any(starts) && !isAbout(opener, passed) || !opener.cues.any(starts) && alarming {
		return
	}
	for i := from; i < len(before); i++ {
		before[i].noise = cmp.Or(before[i].noise, attached)
	}
}

// isAbout reports whether the line that starts a test, whose name ends it, is about the same test as a verdict.
func isAbout(start, verdict *row) bool {
	name := start.text[bytes.LastIndexAny(start.text, " =")+1:]
	_, after, found := bytes.Cut(verdict.text, name)
	return found && (len(after) == 0 || after[0] == ' ')
}

// isBuildStep recognises the command with which make compiles a file, and a line of progress.
func isBuildStep(text []byte) bool {
	return containsAny(text, " -c ") && containsAny(text, " -o ") || hasAnyPrefix(bytes.TrimSpace(text), "Compiling ", "Checking ", "Downloading ", "Downloaded ") || containsAny(text, "] Building ")
}

func isNote(text []byte) bool {
	return containsAny(text, "note:", "help:", "Anmerkung:", "nota:", "hint:")
}

// followsError reports whether the nearest row that is neither indented nor source code is an error, or the first note on one.
func followsError(before []row) bool {
	const reach = 12
	notes := 0
	for i := len(before) - 1; i >= max(0, len(before)-reach) && notes < 2; i-- {
		switch r := before[i]; {
		case r.cues.any(indented | quoted):
		case r.noise == 0 && isNote(r.text):
			notes++
		default:
			return r.noise == 0 && r.cues.any(erred|thrown)
		}
	}
	return false
}

// isFunctionLine recognises "pkg.Func(args)" and "0: crate::func".
func isFunctionLine(r row) bool {
	name, _, isCall := bytes.Cut(r.text, []byte("("))
	isName := isCall && !bytes.Contains(name, []byte(" ")) || bytes.Contains(r.text, []byte("::")) || hasAnyPrefix(r.text, "created by ")
	return isName && !r.cues.any(named|traced) && !r.cues.strong()
}

// isHexDump recognises a row of at least eight bytes in hexadecimal.
func isHexDump(text []byte) bool {
	run := 0
	for from, to := range wordsOf(text[:min(len(text), 80)]) {
		if run++; to-from != 2 || !isHex(text[from]) || !isHex(text[from+1]) {
			run = 0
		}
		if run == 8 {
			return true
		}
	}
	return false
}

func isHex(c byte) bool { return isDigit(c) || 'a' <= c && c <= 'f' }

// isLegend recognises the lines that explain a dump's bytes.
func isLegend(text []byte) bool {
	text = bytes.TrimSpace(text)
	return hasAnySuffix(text, ":") || len(text) > 3 && text[len(text)-3] == ' ' && isHex(text[len(text)-2]) && isHex(text[len(text)-1])
}
