package stress

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"spillway/integration/rig"
)

// fixedMiB is the disk use that does not depend on the data: the ballast, the write-ahead log and two value logs.
const fixedMiB = 64 + 16 + 32

func diskMiB(t *testing.T, b *rig.Box) int {
	t.Helper()
	return number(t, "\n"+b.Shell("du -sm "+string(b.Data)).Stdout, "")
}

func checkDiskReturns(t *testing.T, b *rig.Box, liveMiB int) {
	t.Helper()
	rig.Eventually(t, "the disk use has come down", func() bool { return diskMiB(t, b) <= 3*liveMiB+fixedMiB })
	t.Logf("%d MiB on disk for %d MiB of live data", diskMiB(t, b), liveMiB)
}

// checkFlat compares memory at the end with memory early on.
func checkFlat(t *testing.T, earlyKiB, lateKiB int) {
	t.Helper()
	t.Logf("anonymous memory: %d MiB early, %d MiB at the end", earlyKiB>>10, lateKiB>>10)
	if lateKiB > earlyKiB+earlyKiB/4+32<<10 {
		t.Error("memory grows")
	}
}

func TestOverwritingGivesTheSpaceBack(t *testing.T) {
	b := rig.New(t)
	b.ServeWithoutRaceDetector()
	c := b.Client()
	allow(b, c, 1<<30, 100_000)
	const each = 256 << 10
	liveMiB, passes := sized(5, 50), 20
	content := func(pass, n int) []byte { return payload(fmt.Sprint(pass, "/", n), each-10) }
	var early int
	for pass := range passes + 1 {
		var all sync.WaitGroup
		for worker := range 4 {
			all.Go(func() {
				for n := worker; n < liveMiB<<20/each; n += 4 {
					if _, err := c.Save(t.Context(), "ann", "file", fmt.Sprint(n), content(pass, n)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		if all.Wait(); pass == passes/4 {
			early = anonymousKiB(t, b)
		}
	}
	checkDiskReturns(t, b, liveMiB)
	checkFlat(t, early, anonymousKiB(t, b))
	b.Crash()
	for n := range liveMiB << 20 / each {
		if b.Must("artifact", "get", fmt.Sprintf("ann/file/%d", n)) != string(content(passes, n)) {
			t.Fatalf("artifact %d is wrong after compaction", n)
		}
	}
}

// TestAWeekOfLogs leaves logs as supervisors of the past days would have, and lets the daemon adopt and sweep them.
func TestAWeekOfLogs(t *testing.T) {
	b := rig.New(t)
	b.ServeWithoutRaceDetector()
	logs, perDay := b.Data.Logs("default"), sized(40, 2000)
	const days, logBytes = 7, 100 << 10
	var early int
	for day := range days {
		for n := range perDay {
			id := fmt.Sprintf("%d%07d", day, n)
			name := "stdout_" + id + ".txt"
			ended := time.Now().Add(-time.Duration(days-day)*24*time.Hour + 2*time.Hour)
			rig.Check(t, os.WriteFile(logs.Path(name), payload(name, logBytes), 0o600))
			rig.Check(t, os.Chtimes(logs.Path(name), time.Time{}, ended))
			rig.Check(t, os.WriteFile(logs.Path("side"), fmt.Appendf(nil, `{"run":{"id":%q,"order":%d,"subject":"day %d","started":%q}}`+"\n"+`{"log":{"name":%q}}`,
				id, ended.UnixNano(), day, ended.Format(time.RFC3339), name), 0o600))
			rig.Check(t, os.Rename(logs.Path("side"), logs.Path(fmt.Sprintf(".pending/%019d-%s.json", ended.UnixNano(), id))))
		}
		// Shortening the age brings the cut-off forward by a day, as a day's passing would.
		b.Must("log", "limits", "--max-age-hours", fmt.Sprint((days-day)*24))
		if use := b.Status().Project.Logs; use.UsedLogs != int64(perDay) {
			t.Fatalf("day %d ends with %d logs", day, use.UsedLogs)
		}
		if day == 1 {
			early = anonymousKiB(t, b)
		}
	}
	checkBooks(t, b, b.Client())
	checkDiskReturns(t, b, perDay*logBytes>>20)
	checkFlat(t, early, anonymousKiB(t, b))
	if swept := strings.Count(b.Must("audit"), "retention.sweep"); swept < days-1 {
		t.Errorf("%d sweeps were audited", swept)
	}
}
