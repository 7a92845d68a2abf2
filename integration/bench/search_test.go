package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/integration/rig"
)

// searching makes a measurement of a search, which exits with 1 if nothing matches.
func searching(b *testing.B, command func() *exec.Cmd) func() time.Duration {
	return func() time.Duration {
		cmd := command()
		cmd.Stdout = io.Discard // a pipe: a search stops at the first match if it sees /dev/null
		took := timed(func() { _ = cmd.Run() })
		if status := cmd.ProcessState.ExitCode(); status != 0 && status != 1 {
			b.Fatalf("%v exited with %d", cmd.Args, status)
		}
		return took
	}
}

// bigLog saves 1 GiB of a text and then one more line, and returns the log's own file.
func bigLog(b *testing.B, box *rig.Box, text []byte, lastLine string) string {
	b.Helper()
	allowLogs(box)
	repeat(box, "input", text, gib*int64(*scale))
	box.Must("run", "-c", "cat input; echo; echo "+lastLine)
	box.Shell("rm input; sync")
	logs := box.Data.Logs("default")
	return logs.Path(logs.Names()[0])
}

// BenchmarkSearch is against ripgrep on the log's own file. Both read all of it: either only its last line matches, or they count.
func BenchmarkSearch(b *testing.B) {
	ripgrep := rig.NeedProgram(b, "rg")
	failures := regexp.MustCompile(`(?im)^.*(error|fail|panic).*\n`)
	for _, log := range []struct {
		text     []byte
		searches map[string][]string
	}{
		{failures.ReplaceAll(sampleLogs(b), nil), map[string][]string{
			"literal": {"NullPointerError"}, "common-letters": {"error"}, "any-case": {"-i", "nullpointererror"}, "any-case-common": {"-i", "error"},
			"three-words": {"error|fail|panic"},
		}},
		{sampleLogs(b), map[string][]string{"count-literal": {"-c", "error"}, "count-any-case": {"-c", "-i", "error"}, "count-three-words": {"-c", "error|fail|panic"}}},
	} {
		box := rig.New(b)
		file := bigLog(b, box, log.text, "error: NullPointerError")
		for _, name := range slices.Sorted(maps.Keys(log.searches)) {
			b.Run(name, func(b *testing.B) {
				args := log.searches[name]
				compare(b, 5,
					searching(b, func() *exec.Cmd { return box.Program(ripgrep, slices.Concat([]string{"-an"}, args, []string{file})...) }),
					searching(b, func() *exec.Cmd {
						box.Shell("touch -c " + file) // so that each search also checks it for damage
						return box.Command(slices.Concat([]string{"log", "grep"}, args, []string{"last"})...)
					}))
			})
		}
		box.Must("log", "delete", "last")
	}
}

// BenchmarkSearchManyLogs is against ripgrep on their folder.
func BenchmarkSearchManyLogs(b *testing.B) {
	ripgrep := rig.NeedProgram(b, "rg")
	box := rig.New(b)
	box.Serve()
	const size = 12_000 // just over the budget
	c, text := box.Client(), sampleLogs(b)
	together(b, 40_000**scale, func(n int) error {
		_, err := c.Spill(b.Context(), bytes.NewReader(text[n*size%(len(text)-size):][:size]), url.Values{"max_output_size": {"1"}})
		return err
	})
	box.Shell("spillway log list; sleep 2; sync")
	compare(b, 7,
		searching(b, func() *exec.Cmd { return box.Program(ripgrep, "-an", "NoSuchNeedle", string(box.Data.Logs("default"))) }),
		searching(b, func() *exec.Cmd { return box.Command("log", "grep", "NoSuchNeedle") }))
}

// BenchmarkAbandonedSearch reports how long the daemon goes on with a slow search once its client has gone.
func BenchmarkAbandonedSearch(b *testing.B) {
	box := rig.New(b)
	box.Serve()
	bigLog(b, box, sampleLogs(b), "")
	c := box.Client()
	var times []time.Duration
	for n := range 5 {
		ctx, cancel := context.WithTimeout(b.Context(), time.Second)
		if _, err := client.Call(ctx, c, api.GrepLogs, api.Grep{LogRef: api.LogRef{Log: api.LastLog}, Pattern: `\w{30}\s\w{30}\s\w{30}\W{9}`}); ctx.Err() == nil {
			b.Fatal("the search ended by itself: ", err)
		}
		cancel()
		// The daemon counts a request once that has ended.
		counted := fmt.Sprintf(`route="/v1/logs/grep",outcome="unavailable"} %d`, n+1)
		times = append(times, timed(func() {
			rig.Eventually(b, "the search has stopped", func() bool {
				var metrics strings.Builder
				rig.Check(b, c.Metrics(b.Context(), &metrics))
				return strings.Contains(metrics.String(), counted)
			})
		}))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slices.Max(times).Seconds()*1000, "worst-ms")
}
