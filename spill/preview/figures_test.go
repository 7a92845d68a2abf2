package preview_test

import (
	"compress/gzip"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"spillway/spill/preview"
)

// toolRun is what a real tool printed on a generated project. A model planted the faults, and chose for each
// the needles that give its name and its reason.
type toolRun struct {
	tool   string
	Exit   int
	Output string
	Faults [][]string
}

func toolRuns(t *testing.T, folder string) (runs []toolRun) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join("testdata", folder, "*.json.gz"))
	for _, path := range files {
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		var tool struct{ Runs []toolRun }
		if text, err := gzip.NewReader(file); err != nil || json.NewDecoder(text).Decode(&tool) != nil {
			t.Fatalf("%s cannot be read", path)
		}
		for _, run := range tool.Runs {
			run.tool = strings.TrimSuffix(filepath.Base(path), ".json.gz")
			runs = append(runs, run)
		}
	}
	if len(runs) == 0 {
		t.Fatalf("no runs in %s", folder)
	}
	return runs
}

func (r toolRun) reply(budget int) string {
	if len(r.Output) <= budget {
		return r.Output
	}
	return render(r.Output, budget, preview.Options{Pointer: pointer, Failed: r.Exit != 0})
}

// behindTail is the reply to `TOOL 2>&1 | tail -20`, less the notice.
func (r toolRun) behindTail() string {
	const room = 3800
	lines := slices.Collect(strings.Lines(r.Output))
	tail, b := strings.Join(lines[max(0, len(lines)-20):], ""), preview.New(room)
	_, _ = b.Write([]byte(r.Output))
	return tail + b.Excerpt(preview.Options{Budget: room, Failed: true}, preview.Shown{Text: tail, FromEnd: true})
}

var colour = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)

func (r toolRun) faultsIn(reply string) (shown float64) {
	reply = colour.ReplaceAllString(reply, "")
	for _, needles := range r.Faults {
		if !slices.ContainsFunc(needles, func(needle string) bool { return !strings.Contains(reply, needle) }) {
			shown++
		}
	}
	return shown
}

// TestFigures guards the table in docs/previews.md, as far as this package decides it. Each limit is a little short of what is measured.
func TestFigures(t *testing.T) {
	for folder, limit := range map[string]struct{ at10000, at4000, behindTail, oneFault, passing float64 }{
		"runs":      {99, 97, 98, 1500, 1700},
		"more-runs": {98, 89, 92, 2500, 1700},
	} {
		var faults, at10000, at4000, behindTail float64
		var bytes, runs [2]float64 // by the number of faults
		for _, r := range toolRuns(t, folder) {
			reply := r.reply(10000)
			if n := len(r.Faults); n < 2 {
				bytes[n], runs[n] = bytes[n]+float64(len(reply)), runs[n]+1
			}
			faults += float64(len(r.Faults))
			at10000, at4000, behindTail = at10000+r.faultsIn(reply), at4000+r.faultsIn(r.reply(4000)), behindTail+r.faultsIn(r.behindTail())
		}
		got := limit
		got.at10000, got.at4000, got.behindTail = 100*at10000/faults, 100*at4000/faults, 100*behindTail/faults
		got.passing, got.oneFault = bytes[0]/runs[0], bytes[1]/runs[1]
		t.Logf("%s: %+.1f", folder, got)
		if got.at10000 < limit.at10000 || got.at4000 < limit.at4000 || got.behindTail < limit.behindTail || got.oneFault > limit.oneFault || got.passing > limit.passing {
			t.Errorf("%s: the limits are %+v", folder, limit)
		}
	}
}

// TestPromisesHoldOnRealOutput cuts and joins the runs at random, so that failures and noise meet in ways that no tool prints.
func TestPromisesHoldOnRealOutput(t *testing.T) {
	runs, rng := slices.Concat(toolRuns(t, "runs"), toolRuns(t, "more-runs")), rand.New(rand.NewPCG(1, 3))
	for range 200 {
		var output string
		for range 1 + rng.IntN(2) {
			text := runs[rng.IntN(len(runs))].Output
			output += text[rng.IntN(len(text)+1)*rng.IntN(2):]
		}
		budget, o := 1+rng.IntN(1<<(9+rng.IntN(6))), randomOptions(rng)
		if err := check(render(output, budget, o), output, budget, o); err != nil {
			t.Fatalf("budget %d, %+v: %v in\n%s", budget, o, err, render(output, budget, o))
		}
	}
}
