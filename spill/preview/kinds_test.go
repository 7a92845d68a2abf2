package preview_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"spillway/spill/preview"
)

var passingTests = repeatf("=== RUN   TestCase%[1]d\n--- PASS: TestCase%[1]d (0.00s)\n", 600)

func lacks(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(got, part) {
			t.Errorf("%q should not be in\n%s", part, got)
		}
	}
}

func TestOneFailureTakesOnlyWhatItNeeds(t *testing.T) {
	output := passingTests + "=== RUN   TestSum\n    sum_test.go:9: got 3, want 4\n--- FAIL: TestSum (0.00s)\n" + passingTests + "FAIL\n"
	got := checked(t, output, 10000, failed, "got 3, want 4\n--- FAIL: TestSum", "[spillway: left out 2,401 lines of passing tests]\n")
	lacks(t, got, "PASS")
}

func TestWeakEvidenceStillUsesTheBudget(t *testing.T) {
	if got := checked(t, repeatf("step %d of the work is done\n", 9000), 10000, failed); len(got) < 9500 {
		t.Errorf("only %d bytes", len(got))
	}
}

func TestFindingStandsUnderItsOwnFile(t *testing.T) {
	var output strings.Builder
	for file := range 40 {
		fmt.Fprintf(&output, "\n/src/file%d.js\n", file)
		for line := range 30 {
			label := map[bool]string{true: "error  ", false: "warning"}[line == 17 && file%7 == 3]
			fmt.Fprintf(&output, "  %3d:1  %s  a finding in file%d  some-rule\n", line, label, file)
		}
	}
	for _, o := range []preview.Options{failed, succeeded} {
		for _, budget := range []int{900, 1500, 10000} {
			heading, findings := "", 0
			for line := range strings.Lines(checked(t, output.String(), budget, o)) {
				if file := regexp.MustCompile(`file\d+`).FindString(line); strings.HasPrefix(line, "/src") {
					heading = file
				} else if findings += len(file); file != "" && file != heading {
					t.Errorf("at %d bytes, %q stands under %q", budget, line, heading)
				}
			}
			if findings == 0 {
				t.Errorf("no finding at %d bytes", budget)
			}
		}
	}
}

func TestFailuresThatDoNotFitAreCounted(t *testing.T) {
	output := passingTests + repeatf("--- FAIL: TestWidget%[1]d (0.00s)\n    w_test.go:%[1]d: widget %[1]d weighs too much\n", 20)
	got := checked(t, output, 1500, failed)
	var left, line int
	_, notice, _ := strings.Cut(got, "[spillway: ")
	if _, err := fmt.Sscanf(notice, "%d more failures did not fit; see line %d", &left, &line); err != nil {
		t.Fatalf("%v in\n%s", err, got)
	}
	named := strings.Split(output, "\n")[line-1]
	if shown := strings.Count(got, "--- FAIL"); shown+left != 20 || !strings.HasPrefix(named, "--- FAIL") || strings.Contains(got, named) {
		t.Errorf("%d are shown, and line %d is %q:\n%s", shown, line, named, got)
	}
}

func TestExpectedFailuresAndConsoleFramesAreNoise(t *testing.T) {
	noise := repeatf("not ok %[1]d - later %[1]d # TODO\n#   Failed (TODO) test 'later'\n#          got: 'a'\n\n"+
		"  console.error\n    Error: logged %[1]d\n\n      at log (src/a.js:%[1]d:1)\n\nok %[1]d - fine\n", 200)
	lacks(t, checked(t, noise+"not ok 7 - real\n# expected: 1\n#      got: 2\n"+noise+"Result: FAIL\n", 4000, failed, "real\n# expected: 1\n#      got: 2"), "later", "src/a.js")
}

func TestLongValuesKeepTheirDifference(t *testing.T) {
	same := repeatf("field%[1]d=value%[1]d ", 40)
	failure := "FAIL: test_%[1]d\n  expected: <" + same + "owner=ann%[1]d " + same + "> but was: <" + same + "owner=bob%[1]d " + same + ">\n"
	checked(t, passingTests+repeatf(failure, 6), 4000, failed, "owner=ann1 ", "owner=bob1 ", "owner=ann6 ", "owner=bob6 ")
}

func TestJSONIsShownAsTheTextInsideIt(t *testing.T) {
	record := `{"time":"2030-01-02T03:04:05Z","level":"info","msg":"served %d"}` + "\n"
	cause := `{"time":"2030-01-02T03:04:05Z","level":"error","url":"/a","actual":0,"ok":false,"err":{"stack":"TypeError: \"x\" is null\n    at f (/app/a.js:3:1)"}}` + "\n"
	checked(t, repeatf(record, 500)+cause+repeatf(record, 500), 4000, failed, "level=error url=/a actual=0 ok=false\n  TypeError: \"x\" is null\n      at f (/app/a.js:3:1)\n", "JSON is shown as")

	for _, n := range []int{500, 50000} { // the larger loses most of its pages
		tests := repeatf(`{"title":"case %d","status":"passed"},`, n)
		report := `{"results":[` + tests + `{"title":"adds","status":"failed","messages":["Error: no\nExpected: 1\nReceived: 2"]},` + tests + `{}]}`
		checked(t, report, 4000, failed, "title=adds status=failed\n", "Expected: 1\n", "Received: 2\n")
	}
}

func TestTranslatedErrorIsFoundAmongWarnings(t *testing.T) {
	for _, words := range [][2]string{{"Warnung", "Fehler"}, {"attention", "erreur"}, {"предупреждение", "ошибка"}, {"警告", "错误"}} {
		warnings := repeatf("a.c:%d:1: "+words[0]+": x\n    1 | int log_error;\n      |     ^~~\n", 20000)
		checked(t, warnings+"b.c:7:1: "+words[1]+": y\n"+warnings, 2000, failed, "b.c:7:1: "+words[1])
	}
}

func TestTracebackIsShownAtStatusZero(t *testing.T) {
	const traceback = "Traceback (most recent call last):\n  File \"job.py\", line 3, in run\n    load()\nKeyError: 'id'\n"
	for _, line := range []string{"processed batch %d\n", "12:00:00 INFO processed batch %d\n"} {
		checked(t, repeatf(line, 3000)+traceback+repeatf(line, 3000), 10000, succeeded, "line 3, in run", "KeyError: 'id'")
	}
}

func TestFrameWithAVerdictIsNoProgressBar(t *testing.T) {
	for _, n := range []int{2000, 60000} {
		for _, o := range []preview.Options{failed, unknown, succeeded} {
			checked(t, repeatf("step %d\r", n)+"main.c:3: error: it broke\r"+repeatf("then %d\r", n), 4000, o, "main.c:3: error: it broke\n")
		}
	}
}

func TestNoGapIsLongerThanWhatItOmits(t *testing.T) {
	gap := regexp.MustCompile(`\[lines (\d+)-(\d+) omitted\]\n`)
	for _, r := range toolRuns(t, "runs") {
		lines, got := strings.SplitAfter(r.Output, "\n"), r.reply(4000)
		for _, m := range gap.FindAllStringSubmatch(got, -1) {
			if omitted := strings.Join(lines[number(m[1])-1:number(m[2])], ""); len(omitted) < len(m[0]) {
				t.Errorf("%s: %q stands for %q", r.tool, m[0], omitted)
			}
		}
	}
}

func TestPassingReportIsShortUnlessItWasAskedFor(t *testing.T) {
	output := passingTests + repeatf("a.go:%d:1: warning: unused [unused]\n", 50) + passingTests + "ok  \tshop\t0.1s\n"
	if got := checked(t, output, 10000, succeeded, "ok  \tshop", "a.go:1:1: warning", " lines of passing tests, 49 warnings]"); len(got) > 2000 {
		t.Errorf("%d bytes", len(got))
	}
	if got := checked(t, output, 10000, preview.Options{Pointer: pointer, Read: true}); len(got) < 9900 {
		t.Errorf("a read got %d bytes", len(got))
	}
}

func TestDataIsNoReport(t *testing.T) {
	for _, output := range []string{
		repeatf(`{"name":"job%d","status":"ok","enabled":false}`+"\n", 900),
		repeatf("%06x 7f 45 4c 46 02 01 01 00 00 00 00 00 00 00 00 00\n", 900),
		repeatf("Checking account %d\n", 900),
	} {
		if got := checked(t, output, 10000, succeeded); !strings.HasPrefix(got, output[:4000]) {
			t.Errorf("want a verbatim head, got\n%s", got)
		}
	}
}

func TestResultAndErrorsAmongLogLinesAreShown(t *testing.T) {
	logs, table := repeatf("12:00:00 INFO batch %d is done\n", 400), repeatf("| region %[1]d | %[1]d units sold in the last quarter |\n", 40)
	checked(t, logs+"12:00:01 ERROR cannot migrate: disk full\n"+logs+table, 10000, succeeded, table, "disk full")
}

func TestFailuresThatDifferLittleAreAllShown(t *testing.T) {
	output := passingTests
	var names []string
	for name := range strings.FieldsSeq("en de fr it < > = ! a b c d e f g h i j k l") {
		names = append(names, "--- FAIL: TestX/"+name+" ")
		output += names[len(names)-1] + "(0.00s)\n    x_test.go:9: got 1, want 2\n" + passingTests[:90]
	}
	checked(t, output, 10000, failed, names...)
}

func TestPlaceAndNameAreFoundFarFromTheVerdict(t *testing.T) {
	long := "=== RUN   TestLong\n    long_test.go:7: \n        --- Got:\n" + repeatf("          line %d of the text\n", 150) + "--- FAIL: TestLong (0.00s)\n"
	checked(t, passingTests+long+passingTests, 10000, failed, "long_test.go:7: \n        --- Got:")

	tests := repeatf("# other %[1]d\nok %[1]d should be equal\n", 400)
	tap := tests + "# parses flags\nok 1 should be equal\nnot ok 2 should be equal\n  ---\n    expected: 1\n    actual:   2\n  ...\n" + tests
	lacks(t, checked(t, tap, 4000, failed, "# parses flags\n", "actual:   2"), "# other 1\n")
}

func TestLargeReadHasAnOutlineOfItsGap(t *testing.T) {
	diff := repeatf("diff --git a/src/f%[1]d.go b/src/f%[1]d.go\n--- a/src/f%[1]d.go\n+++ b/src/f%[1]d.go\n@@ -1 +1 @@\n"+strings.Repeat("-old line\n+new line\n", 3000), 25)
	var hits strings.Builder
	for file := range 53 {
		hits.WriteString(repeatf(fmt.Sprintf("pkg/f%d.go:%%d:\treturn err\n", file), 100))
	}
	document := `{"name":"a \"b\", {c}","items":[` + repeatf(`{"id":%d},`, 9000) + `{}],"last":{"x":1}}`
	for _, c := range []struct {
		output string
		wants  []string
	}{
		{diff, []string{"\n  6005 src/f2.go (6,000)\n", "\n  138093 src/f24.go (6,000)\n"}},
		{hits.String(), []string{"\n  301 pkg/f3.go (100)\n", "\n  4901 pkg/f49.go (100)\n"}},
		{repeatf("dir%[1]d/x/a.go:1:y\n", 2) + repeatf("deep/er/f%d.go:1:y\n", 4000), []string{" deep/er/ ("}},
		{document, []string{"by the log's byte", "\n  23 items (107 kB)\n", " last ("}},
		{strings.ReplaceAll(document, `},`, "},\n"), []string{"by the log's line", " items (116 kB)\n"}},
	} {
		for _, o := range []preview.Options{succeeded, unknown, {Pointer: pointer, Read: true}} {
			got := checked(t, c.output, 10000, o, c.wants...)
			outline := regexp.MustCompile(`\[spillway: in the gap.*\n(  .*\n)*`).FindString(got)
			if !strings.HasPrefix(got, c.output[:3000]) || !strings.HasSuffix(got, c.output[len(c.output)-3000:]) || len(got) < 9800 || len(outline) > 2500 {
				t.Errorf("want a verbatim head and tail, and an outline of at most a quarter:\n%s", got)
			}
		}
	}
	checked(t, repeatf(" src/f%d.go | 2 +-\n", 400)+diff, 10000, succeeded, " src/f2.go (")
	checked(t, repeatf("a/f%[1]d.go-1-x\na/f%[1]d.go-2-x\na/f%[1]d.go:3:hit\na/f%[1]d.go-4-x\na/f%[1]d.go-5-x\n--\n", 200), 10000, succeeded, " a/f100.go (1)")
	lacks(t, checked(t, repeatf(`{"id":%d}`+"\n", 9000), 10000, succeeded), "in the gap")
}

func TestAdviceWherePlainToolsFail(t *testing.T) {
	for output, advice := range map[string]string{
		repeatf("\x1b[1merror\x1b[0m: %d\n", 2000): "spillway log grep PATTERN stdout_4k7qx2mh]",
		strings.Repeat("x", 50000):                 "spillway log read stdout_4k7qx2mh --bytes",
		repeatf("caf\xe9 number %d\n", 2000):       "iconv -f",
	} {
		checked(t, output, 4000, succeeded, advice)
	}
	lacks(t, checked(t, repeatf("\x1b[32mgreen\x1b[0m words %d\n", 2000), 4000, succeeded), "[spillway:")
}
