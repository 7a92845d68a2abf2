package logdir

import (
	"os"
	"testing"
	"time"

	"spillway/spill/history"
)

// largeTidyFolder returns a large folder that has just been tidied, and limits that its logs of 100 bytes fill exactly.
func largeTidyFolder(t *testing.T, now time.Time) (Folder, history.Limits) {
	folder, limits := Folder(t.TempDir()), history.DefaultLimits()
	limits.MaxBytes = largeFolder * 100
	for order := range int64(largeFolder) {
		finish(t, folder, folder, order)
	}
	folder.Tidy(limits, now, "")
	return folder, limits
}

func TestLargeFolderPassesItsTotalByAHundredthAtMost(t *testing.T) {
	now := time.Now()
	folder, limits := largeTidyFolder(t, now)
	for i, over := range []int{1, 2, 0, 1, 2, 0} {
		key := finish(t, folder, folder, int64(largeFolder+i))
		folder.TidyIfDue(Growth{HasLogs: true, Bytes: 100}, limits, now, key.ID)
		if got := len(folder.Names()) - largeFolder; got != over {
			t.Fatalf("after run %d, the folder is %d logs over its total, want %d", i, got, over)
		}
	}
}

func TestWritersThatTidyAtOnceLeaveTheLargestTotal(t *testing.T) {
	folder := Folder(t.TempDir())
	for _, found := range []int64{100, 900, 500} {
		folder.noteUsage(usageLine{Bytes: found, Tidied: time.Now()})
	}
	if usage, err := folder.addUsage(0); usage.Bytes != 900 || err != nil {
		t.Errorf("the total is %d, %v; want 900", usage.Bytes, err)
	}
}

func TestWhenALargeFolderIsListed(t *testing.T) {
	now := time.Now()
	folder, limits := largeTidyFolder(t, now)
	limits.MaxBytes *= 2
	for _, c := range []struct {
		name    string
		prepare func()
		grown   Growth
		later   time.Duration
		listed  bool
	}{
		{name: "after a small run", grown: Growth{HasLogs: true, Bytes: 100}},
		{name: "after a large run", grown: Growth{HasLogs: true, Bytes: limits.MaxBytes}, listed: true},
		{name: "on a run's turn", grown: Growth{Turn: true}, listed: true},
		{name: "hours later", later: 2 * time.Hour, listed: true},
		{name: "after the clock stepped back", later: -2 * time.Hour, listed: true},
		{name: "after a daemon ran", prepare: func() { check(t, folder.Publish(limits)) }, listed: true},
		{name: "with a damaged total", prepare: func() { check(t, os.WriteFile(folder.Path(usageFile), []byte("{x"), 0o600)) }, listed: true},
	} {
		folder.Tidy(limits, now, "")
		expired := folder.Path(Name(Stdout, finish(t, folder, folder, 0).ID))
		check(t, os.Chtimes(expired, now, now.Add(-2*limits.MaxAge)))
		if c.prepare != nil {
			c.prepare()
		}
		folder.TidyIfDue(c.grown, limits, now.Add(c.later), "")
		if _, err := os.Stat(expired); Gone(err) != c.listed {
			t.Errorf("%s: an expired log is gone: %v, want %v", c.name, Gone(err), c.listed)
		}
	}
}
