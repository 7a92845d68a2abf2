package preview

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"unicode"

	"spillway/spill/clean"
)

func TestJudge(t *testing.T) {
	for raw, want := range map[string]cues{
		"main.c:3:14: error: it broke":            erred | labelled | location,
		"2026-01-02T03:04:05Z   at a.b(C.java:7)": traced | indented,
		"--- FAIL: TestCheckout (0.00s)":          failed | named,
		"✖ checkout":                              failed | named,
		"java.io.IOException: disk":               thrown,
		"TimeoutError: too slow":                  thrown | complaint,
		"level=error msg=oops":                    erred | logged,
		"we failed to see it":                     mention,
		"sh: pnpm: not found":                     fault,
		"exit status 2":                           exited,
		"\x1b[01;31m\x1b[Kbad\x1b[m":              red,
		"\x1b[38;5;31mblue\x1b[m":                 0,
		"1) adds two numbers":                     numbered | named,
		"warning: it is old":                      warning | minor,
		`log("ERROR: x")`:                         erred | source,
		"PASSWORD check FAILED":                   failed | named,
		"FAIL: the status is not ok":              failed | named | complaint,
		"ok 3 - reports an ERROR: timed out":      passing,
		"test fails_on_error ... ok":              passing,
		"Tests run: 4, Failures: 0, Errors: 0":    tallied,
		"12 passed, 0 failed":                     tallied,
		"exited with code 0":                      0,
		"cc -Werror lib/error.c on_failure":       0,
		" \t":                                     blank,
	} {
		if got := judge(clean.Line(nil, []byte(raw)), []byte(raw)); got != want {
			t.Errorf("judge(%q) = %018b, want %018b", raw, got, want)
		}
	}
}

func TestFinderMeetsEveryWordAtEveryOffset(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, w := range vocabulary() {
		for offset := range 20 {
			for _, after := range []string{"", "\n", ": and more text to fill a block"} {
				text := append(bytes.Repeat([]byte{'#'}, offset), w.text+after...)
				if rng.IntN(2) == 0 && !bytes.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
					text = bytes.ToUpper(text)
				}
				if at, found := allWords().next(text, 0); found == nil || at != offset {
					t.Fatalf("in %q found %v at %d", text, found, at)
				}
			}
		}
	}
}
