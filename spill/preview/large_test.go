package preview_test

import (
	"runtime"
	"strings"
	"testing"

	"spillway/spill/preview"
)

const largeBudget = preview.LargeBudget + 1

func largeRender(unit string, o preview.Options) (text string, allocated uint64) {
	output := []byte(strings.Repeat(unit, 3*largeBudget/len(unit)))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	b := preview.New(largeBudget)
	_, _ = b.Write(output)
	text = b.Render(o)
	runtime.ReadMemStats(&after)
	return text, after.TotalAlloc - before.TotalAlloc
}

// Garbage counts too, so the bound is far above what is held at any one time.
func TestLargeBudgetIsFilledWithFewCopies(t *testing.T) {
	for name, unit := range map[string]string{
		"lines":          "cc -O2 -Wall -c src/unit.c -o build/unit.o\n",
		"one giant line": "x",
		"one of Latin-1": "a\xe9",
		"half pages":     strings.Repeat("x", 2048) + "\n",
	} {
		text, allocated := largeRender(unit, preview.Options{Read: true, Final: true})
		if len(text) > largeBudget || len(text) < largeBudget-5000 || allocated > 16*largeBudget {
			t.Errorf("%s: %d bytes, for which %d were allocated", name, len(text), allocated)
		}
	}
}

func TestLargeBudgetStillShowsWhatALineHides(t *testing.T) {
	for unit, want := range map[string]string{
		`{"Output":"error: it broke\n","Test":"` + strings.Repeat("T", 300) + `"}` + "\n" + `{"Output":"error: again\n"}` + "\n": "error: it broke\nerror: again\n",
		"error: it broke\rall done, and nothing to see\nnext\n":                                                                  "error: it broke\nall done, and nothing to see\n",
		"the same line\n": "the same line\n[the line above repeats ",
	} {
		if text, _ := largeRender(unit, failed); len(text) > largeBudget || !strings.Contains(text, want) {
			t.Errorf("%q: %d bytes that lack %q: %.300q", unit, len(text), want, text)
		}
	}
}
