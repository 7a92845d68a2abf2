package preview

import (
	"bytes"
	"slices"
)

// failure is one failed test, compiler error, crash or the like.
type failure struct {
	// start is the row that announces it. Its rows end before end.
	start, end int
	// core holds the rows that name it and give its reason. details holds its place, if the reason is clear without, and a diff that repeats the reason.
	core, details []int
	// explained is set if the core says why, and not only that something failed.
	explained bool
	// reported is set if a test runner or a compiler says that it is a failure.
	reported bool
	hasStack bool
	// loose is set for an error that nobody reported and that the program outlived. A passing test may have logged it.
	loose bool
	// copies is how many failures before it have the same message.
	copies int
}

// maxBlock is how many rows can belong to one failure. Stacks are long, and the cause may be at their end.
const maxBlock = 400

// findFailures cuts the rows into failures.
func findFailures(rows []row) (failures []failure) {
	lastRoutine := -1
	for i := range rows {
		if rows[i].noise == passedTest || rows[i].noise == logLine {
			lastRoutine = i
		}
	}
	for i := 0; i < len(rows); i++ {
		r := &rows[i]
		if r.noise != 0 || !r.cues.any(named) && !isCause(r) && !isBareDiagnostic(r) && !precedesPlace(rows, i) && !precedesStack(rows, i) {
			continue
		}
		f := failure{start: i, end: endOfFailure(rows, i)}
		f.pickCore(rows)
		// Maven prints its compiler's and its tests' failures as log records.
		isLoggedReport := r.cues.any(logged) && r.cues.any(location|comparison) && !r.cues.any(thrown)
		f.reported = r.cues.any(named|labelled) || isBareDiagnostic(r) || precedesPlace(rows, i) || isLoggedReport
		f.hasStack = slices.ContainsFunc(rows[i:f.end], func(r row) bool { return r.cues.any(traced) })
		f.loose = !f.reported && !r.cues.any(final) && f.end <= lastRoutine
		failures, i = append(failures, f), f.end-1
	}
	return failures
}

// isCause reports whether a row states an error, as opposed to naming a test.
func isCause(r *row) bool {
	const longestTitle = 25
	switch c := r.cues; {
	case !c.any(verdicts) || c.any(named|traced|tallied):
		return false
	case c.any(labelled):
		return true
	case c&verdicts == failed && (containsAny(r.text, "failed to ") || len(r.text) < longestTitle && hasAnySuffix(r.text, ":")): // a sentence, or "Failures:"
		return false
	case hasAnyPrefix(r.text, "=====", "-----", "⎯⎯⎯"): // the title of a section
		return false
	}
	return !r.cues.any(source|quoted) || hasAnySuffix(r.text, "Error", "Exception")
}

// isBareDiagnostic recognises "main.go:3:14: undefined: x", from tools that label nothing.
func isBareDiagnostic(r *row) bool {
	return r.indent == 0 && startsWithPlace(r.text) && !isPlaceOnly(r) && !r.cues.any(warning)
}

func startsWithPlace(text []byte) bool {
	place, _, hasMessage := bytes.Cut(bytes.TrimSpace(text), []byte(": "))
	return (hasMessage || hasAnySuffix(place, ":")) && !bytes.ContainsAny(place, " \t") && hasLocation(place)
}

// precedesPlace and precedesStack recognise an error with no telling word in it, by the row that comes next.
func precedesPlace(rows []row, i int) bool {
	return isPlainText(rows, i) && hasAnyPrefix(bytes.TrimSpace(rows[i+1].text), "--> ")
}

func precedesStack(rows []row, i int) bool {
	return isPlainText(rows, i) && rows[i+1].cues.any(traced) && rows[i+1].indent > 0
}

func isPlainText(rows []row, i int) bool {
	return i+1 < len(rows) && rows[i].indent == 0 && !rows[i].cues.any(blank|traced|location|quoted)
}

// opensStack recognises the line before a stack whose error comes at its end.
func opensStack(r *row) bool { return containsAny(r.text, "most recent call last") }

// isListEntry recognises a verdict after a test's name, in a list of all tests. What follows it at the margin is the next test's.
func isListEntry(r *row) bool {
	return containsAny(r.text, " ... FAIL", " ... ERROR", "(FAILED - ", " s = F", " s = E") || hasAnySuffix(r.text, "%]")
}

// isTapHeading recognises the comment with which a TAP runner names the test whose assertions follow.
func isTapHeading(rows []row, i int) bool {
	isComment := hasAnyPrefix(rows[i].text, "# ") && isAlnum(byteAt(rows[i].text, len("# "))) && !rows[i].cues.any(chatter|logged|valued|verdicts)
	continuesComments := i > 0 && hasAnyPrefix(rows[i-1].text, "#")
	return isComment && !continuesComments && i+1 < len(rows) && hasAnyPrefix(rows[i+1].text, "ok ", "not ok ")
}

// endOfFailure stops at the next test or warning, and at an error that is not this failure's.
func endOfFailure(rows []row, start int) int {
	first, limit := &rows[start], min(len(rows), start+maxBlock)
	isTest := first.cues.any(named)
	hasCause := !isTest && !opensStack(first)
	for i := start + 1; i < limit; i++ {
		r := &rows[i]
		isDeeper := r.indent > first.indent || hasAnyPrefix(r.text, "E ", "Caused by", "SUMMARY: ")
		isNextTest := r.noise == passedTest || r.noise == 0 && r.cues.any(named|tallied) && !r.cues.any(changed)
		isOtherMatter := r.noise != 0 && r.cues.any(minor) || isListEntry(first) || isTapHeading(rows, i)
		if !r.follows(&rows[i-1]) || isNextTest || isOtherMatter && !isDeeper {
			return i
		}
		if r.noise != 0 || isTest && r.cues.any(logged) && !first.cues.any(logged|chatter) {
			continue
		}
		// A test's report may end by naming the place and the kind of its error once more.
		isError := isCause(r) && (!isTest || !isPlaceOnly(r)) ||
			!isTest && (isBareDiagnostic(r) && first.cues.any(location) || precedesPlace(rows, i) || precedesStack(rows, i) && !first.cues.any(labelled))
		if isError && hasCause && !isDeeper {
			return i
		}
		hasCause = hasCause || isError && !opensStack(r)
	}
	return limit
}

// isPlaceOnly recognises "--> a.rs:1:2" and "test_a.py:3: AssertionError".
func isPlaceOnly(r *row) bool {
	isShort := bytes.Count(bytes.TrimSpace(r.text), []byte(" ")) <= 1 && !r.cues.any(labelled)
	return r.cues.any(location) && (isShort || hasAnyPrefix(bytes.TrimLeft(r.text, "# "), "at ", "./"))
}

// isRule recognises a line of nothing but punctuation.
func isRule(text []byte) bool {
	for range wordsOf(text) {
		return false
	}
	return true
}
