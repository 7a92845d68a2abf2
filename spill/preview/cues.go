package preview

// cues are what one line says about a failure, read without its neighbours.
type cues uint64

const (
	erred      cues = 1 << iota // "error:", "[ERROR]"
	failed                      // "FAIL", "not ok", "✖"
	thrown                      // "TypeError:", "panic:", "Traceback"
	mention                     // one of those words in a sentence: "failed to open"
	fault                       // "no such file", "timed out"
	exited                      // with a status other than zero
	complaint                   // "cannot", "invalid"
	comparison                  // "expected", "but got"
	red                         // shown in red
	location                    // "main.c:12:5"
	numbered                    // "1) adds two numbers", as test runners list failures
	traced                      // a frame of a stack trace
	detail                      // a line of a diff, or carets under source code

	named    // announces a failed test: "--- FAIL: TestX", "1) adds", "____ test_x ____"
	labelled // has "error" as its label, as a compiler's line does
	valued   // gives one side of a comparison: "expected: 42"
	changed  // a line of a diff between two values
	quoted   // source code in a gutter, or the carets under it
	pointing // such carets with a message after them
	echoed   // repeats the statement that failed: "Failure/Error: expect(a)"
	tallied  // counts tests or errors: "3 failed, 40 passed"

	minor   // has "warning" or "note" as its label
	chatter // a log record below the level of an error
	logged  // a log record at that level
	library // a frame outside the user's code
	todo    // a test that is expected to fail
	final   // such a record at the very end of the output
	starts  // announces that a test runs, and is also passing
	warning
	passing // a test that went well
	indented
	blank
	source // reads like program text, where an "error" is no event

	verdicts = erred | failed | thrown
)

func (c cues) any(of cues) bool { return c&of != 0 }

// evidence weighs the cues; a plain "error:" is 1.
func (c cues) evidence() float64 {
	sum := c.worth(erred, verdictWeight) + c.worth(failed, verdictWeight) + c.worth(thrown, verdictWeight) +
		c.worth(mention, mentionWeight) + c.worth(fault, faultWeight) + c.worth(exited, exitedWeight) +
		c.worth(complaint, complaintWeight) + c.worth(comparison, comparisonWeight) +
		c.worth(red, redWeight) + c.worth(location, locationWeight) + c.worth(numbered, numberedWeight) +
		c.worth(traced, tracedWeight) + c.worth(detail, detailWeight)
	if c.any(warning) {
		sum *= warningShare
	}
	return sum
}

func (c cues) worth(cue cues, weight float64) float64 {
	if c.any(cue) {
		return weight
	}
	return 0
}

// strong reports whether the line shows a failure even with no exit status to say so.
func (c cues) strong() bool {
	if c.any(source | warning | minor | quoted) {
		return false
	}
	return c.any(failed|thrown) || c.any(erred|fault) && !c.any(indented)
}
