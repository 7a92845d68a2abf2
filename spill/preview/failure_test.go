package preview_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spillway/spill/preview"
)

var (
	succeeded = preview.Options{Pointer: pointer}
	failed    = preview.Options{Pointer: pointer, Failed: true}
	unknown   = preview.Options{Pointer: pointer, Unknown: true}
)

// checked renders a preview that must keep every promise and hold each of wants.
func checked(t *testing.T, output string, budget int, o preview.Options, wants ...string) string {
	t.Helper()
	got := render(output, budget, o)
	if err := check(got, output, budget, o); err != nil {
		t.Errorf("%v in\n%s", err, got)
	}
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %q", want, got)
		}
	}
	return got
}

// The files are real runs of small programs written for this test.
func TestRealToolsShowTheirFailure(t *testing.T) {
	noise := repeatf("=== RUN   TestReportsError%[1]d\n--- PASS: TestReportsError%[1]d (0.00s)\n", 13000)
	for name, wants := range map[string][]string{
		"go-test":    {"total = 41, want 42\n--- FAIL: TestCheckout"},
		"gcc-make":   {"error: 'totl' undeclared", "return n + totl;", "^~~~\n"},
		"cargo-test": {"panicked at src/lib.rs:2", "failed: wrong total\n  left: 41\n right: 42\n"},
		"node-test":  {"not ok 31 - checkout", "+   total: 41\n    -   total: 42\n"},
		"unittest":   {"FAIL: test_checkout", "line 4, in test_checkout", "AssertionError: {'total': 41} != {'total': 42}"},
		"javac":      {"error: cannot find symbol\n  int total() { return totl; }", "symbol:   variable totl"},
	} {
		t.Run(name, func(t *testing.T) {
			run, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
			if err != nil {
				t.Fatal(err)
			}
			checked(t, string(run), 2000, failed, wants...)
			checked(t, noise+string(run)+noise, 4000, failed, wants...)
			checked(t, noise+string(run)+noise, 10000, unknown, wants...)
		})
	}
}

func TestFailureInTheMiddleStandsBetweenGaps(t *testing.T) {
	for _, n := range []int{20000, 200000} {
		got := checked(t, seq(n)+"FAIL: x\n"+seq(n), 10000, failed, fmt.Sprintf("%d\nFAIL: x\n1\n", n))
		before, after, _ := strings.Cut(got, "FAIL: x")
		if !strings.HasPrefix(before, "1\n2\n") || !strings.Contains(before, " omitted]") ||
			!strings.Contains(after, " omitted]") || !strings.HasSuffix(after, fmt.Sprintf("\n%d\n", n)) {
			t.Errorf("want a head, a gap, the failure, a gap and a tail, got\n%s", got)
		}
	}
}

func TestFailureIsFoundWhereverAPageEnds(t *testing.T) {
	noise := repeatf("%d"+strings.Repeat(" ", 900)+"\n", 1200)
	for shift := 0; shift < 4200; shift += 199 {
		output := noise + strings.Repeat("-", shift) + "\n\x1b[1;31m\x1b[KFAIL\x1b[m\n" + noise
		checked(t, output, 1000, failed, "\nFAIL\n")
	}
}

func TestRareFailureOutranksCommonErrors(t *testing.T) {
	noise := repeatf("12:00:01 ERROR: request %d timed out, retrying\n", 25000)
	checked(t, noise+"panic: index out of range\n"+noise, 2000, failed, "panic: index out of range")
	checked(t, noise+"ERROR: the disk is full\n"+noise, 2000, failed, "the disk is full")
}

func TestFirstOfManyErrorsIsShown(t *testing.T) {
	output := seq(5000) + repeatf("main.c:%[1]d:5: error: 'name%[1]d' undeclared\n", 50000)
	checked(t, output, 4000, failed, "'name1' undeclared", "'name50000' undeclared")
}

func TestFailureIsShownWithNothingSaved(t *testing.T) {
	got := checked(t, seq(9000)+"FAIL: x\n"+seq(9000), 1000, preview.Options{Failed: true},
		"\n...[87,794 chars, showing first/last portions]...\n", "FAIL: x")
	if strings.Contains(got, "saved") {
		t.Errorf("nothing was saved, yet\n%s", got)
	}
}

func TestNULInTextGetsANotice(t *testing.T) {
	checked(t, "a\x00b\n"+seq(9000)+"ERROR: x\n"+seq(9000), 10000, failed, "a␀b\n", "ERROR: x", "grep -a")
	checked(t, seq(200000)+"a\x00b\n"+seq(200000), 10000, succeeded, "grep -a")
}

func TestRepeatsAreFoldedWithTheirCount(t *testing.T) {
	for _, n := range []int{1000, 1000000} {
		output := "start\n" + strings.Repeat("waiting for the lock\n", n) + "gave up\n"
		checked(t, output, 1000, failed,
			fmt.Sprintf("start\nwaiting for the lock\n[the line above repeats %d more times]\ngave up\n", n-1))
	}
}

func TestOutputBeforeAFloodIsKept(t *testing.T) {
	for _, flood := range []string{strings.Repeat("retrying\n", 300000), repeatf("\r%d%%", 300000) + "\n"} {
		checked(t, repeatf("finished part %d of the work\n", 40000)+"the last words\n"+flood, 2000, failed, "the last words")
	}
}

func TestErrorInsideAGiantLineIsShown(t *testing.T) {
	for _, n := range []int{2000, 200000} {
		filler := strings.Repeat(`{"id":7},`, n)
		checked(t, "["+filler+`{"detail":"FATAL: out of widgets"},`+filler+"]\n", 2000, failed, "FATAL: out of widgets")
	}
}
