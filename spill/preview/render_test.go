package preview_test

import (
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"spillway/spill/preview"
)

const advice = "Use read_file/grep on that path to inspect the omitted region (do NOT re-run the command through head/tail).\n"

func TestExactText(t *testing.T) {
	lines := repeatf("this is line number %d\n", 2000)
	for name, c := range map[string]struct {
		output string
		budget int
		o      preview.Options
		want   string
	}{
		"saved": {lines, 330, preview.Options{Pointer: "/log", Notices: []string{"notice: masked"}},
			"this is line number 1\nthis is line number 2\n" +
				"...[48,893 chars / 2,000 lines truncated in preview]...\nFull output saved to: /log\n" + advice + "notice: masked\n" +
				"[lines 3-1998 omitted]\nthis is line number 1999\nthis is line number 2000\n"},
		"not saved": {lines, 125, preview.Options{},
			"this is line number 1\n...[48,893 chars, showing first/last portions]...\nthis is line number 2000\n"},
		"only the pointer fits": {lines, 1, preview.Options{Pointer: "/log", Bytes: 5e9, Lines: 1e6, Notices: []string{"notice"}},
			"...[5,000,000,000 chars / 1,000,000 lines truncated in preview]...\nFull output saved to: /log\n" + advice + "notice\n"},
		"a smaller budget than New's": {lines, 10000, preview.Options{Budget: 1},
			"...[48,893 chars, showing first/last portions]...\n"},
		"invalid UTF-8 that fits": {"ok\xff\n", 10000, preview.Options{Pointer: "/log"},
			"ok\uFFFD\n...[4 chars / 1 lines truncated in preview]...\nFull output saved to: /log\n" + advice},
		"nothing missing and nothing saved": {"a\xe2\x80\x94b\r\nno newline", 100, preview.Options{}, "a—b\nno newline"},
		"nothing written":                   {"", 100, preview.Options{Failed: true}, ""},
		"a head seen live, after skipped lines": {lines, 280, preview.Options{Pointer: "/log", OmitHead: 440, SkippedLines: 100},
			"...[48,893 chars / 2,000 lines truncated in preview]...\nFull output saved to: /log\n" + advice +
				"[lines 120-2098 omitted]\nthis is line number 1999\nthis is line number 2000\n"},
	} {
		if got := render(c.output, c.budget, c.o); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
}

const sourceFile = `// Error: reported when step %[1]d fails.
func step%[1]d() error {
	if err := run(); err != nil {
		log.Print("ERROR: cannot run")
		panic(err)
	}


	count++
	count++
	count++
	count++
	count++
	count++
	return errors.New("failed: not found")   
}
--- PASS: TestFatalError%[1]d (0.00s)
`

func TestSuccessIsAVerbatimHeadAndTail(t *testing.T) {
	output := repeatf(sourceFile, 5000)
	for _, o := range []preview.Options{succeeded, unknown} {
		got := checked(t, output, 10000, o)
		head, rest, _ := strings.Cut(got, "...[")
		_, tail, _ := strings.Cut(rest, " omitted]\n")
		if !strings.HasPrefix(output, head) || !strings.HasSuffix(output, tail) || min(len(head), len(tail)) < 4700 {
			t.Errorf("want an unbroken head and tail that fill the budget, got\n%s", got)
		}
	}
}

func TestUnknownStatusKeepsThreeQuartersForTheEnds(t *testing.T) {
	noise := repeatf("building part %d of the whole\n", 9000)
	output := noise + repeatf("FAIL: case %[1]d\n    with details of case %[1]d\n", 500) + noise
	for _, budget := range []int{2000, 4000, 10000, 100000} {
		got := checked(t, output, budget, unknown, "FAIL: case 1\n")
		head, tail := strings.Index(got, "...["), len(got)-strings.LastIndex(got, "]\n")-2
		if head+tail < budget*3/4 {
			t.Errorf("head %d and tail %d of a budget of %d", head, tail, budget)
		}
	}
}

func TestProgressBarShowsItsLastFrame(t *testing.T) {
	for _, o := range []preview.Options{succeeded, failed} {
		for last, n := range map[string]int{"5000": 5000, "500000": 500000} {
			got := checked(t, repeatf("\r\x1b[32m%d\x1b[0m", n)+"\n", 10000, o)
			if shown, _, _ := strings.Cut(got, "...["); shown != last+"\n" {
				t.Errorf("got\n%s", got)
			}
		}
	}
}

func TestGiantLineShowsBothEnds(t *testing.T) {
	for _, o := range []preview.Options{succeeded, failed, unknown} {
		for _, n := range []int{20000, 1000000} {
			got := checked(t, "START"+strings.Repeat("x", n)+"NEEDLE\n", 10000, o, "...[line 1 cut]...")
			if !strings.HasPrefix(got, "STARTxxx") || !strings.HasSuffix(got, "xxxNEEDLE\n") || len(got) < 9000 {
				t.Errorf("%d bytes:\n%s", len(got), got)
			}
		}
	}
}

func TestNoCharacterIsCut(t *testing.T) {
	for _, n := range []int{2000, 300000} {
		b := preview.New(1000)
		_, _ = b.Write([]byte("x" + strings.Repeat("😀", n)))
		for budget := 300; budget < 310; budget++ {
			for _, fails := range []bool{false, true} {
				got := b.Render(preview.Options{Budget: budget, Failed: fails})
				if strings.ContainsRune(got, '\uFFFD') || len(got) > budget || !strings.HasSuffix(got, "😀") {
					t.Errorf("budget %d: %q", budget, got)
				}
			}
		}
	}
}

func TestBinaryOutputIsSummarised(t *testing.T) {
	data := randomBytes(rand.New(rand.NewPCG(1, 1)), 2000000)
	for _, o := range []preview.Options{succeeded, failed} {
		got := checked(t, "sending\n"+data+"\x00tar: write error\n", 10000, o, "sending\n", " bytes of binary data in lines ", "tar: write error\n")
		if len(got) > 1000 {
			t.Errorf("got\n%s", got)
		}
	}
	checked(t, strings.Repeat("\x00", 1000000), 10000, succeeded, "[1,000,000 bytes of binary data in lines 1-1]\n")
	checked(t, repeatf("main.c:%d: \xee\xf8\xe8\xe1\xea\xe0 \xe2 \xf4\xe0\xe9\xeb\xe5\n", 900), 1000, failed, "main.c:900: ")
}

func TestMemoryDoesNotGrowWithTheOutput(t *testing.T) {
	for name, output := range hardOutputs() {
		b, chunk := preview.New(10000), []byte(output)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range 4 {
			_, _ = b.Write(chunk)
		}
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 2<<20 {
			t.Errorf("%s: allocated %d bytes to take %d", name, allocated, 4*len(chunk))
		}
	}
}

func TestLargeBudgetIsFilled(t *testing.T) {
	const budget = 1 << 20
	halfPages := repeatf("%04d"+strings.Repeat("x", 2044)+"\n", 3000)
	for _, o := range []preview.Options{succeeded, failed} {
		if got := checked(t, halfPages, budget, o); len(got) < budget-5000 {
			t.Errorf("%d bytes of a budget of %d", len(got), budget)
		}
	}
}
