package preview

// cues are what one line says about a failure, read without its neighbours.
type cues uint32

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
	if c.any(source | warning) {
		return false
	}
	return c.any(failed|thrown) || c.any(erred|fault) && !c.any(indented)
}
