package runs

import (
	"os"
	"strings"
	"testing"
	"time"

	"spillway/spill"
	"spillway/store"
)

func TestSpillThatAnErasureOvertookWritesNothing(t *testing.T) {
	f, spillDir, started := newFixture(t), t.TempDir(), time.Now()
	_, err := f.store.Erase(owner, store.Selector{Subject: "ann"})
	check(t, err)
	for _, dir := range []string{"", spillDir} {
		spec := spill.Spec{Request: spill.Request{Subject: "ann", SpillDir: dir}, Label: "private", Started: started}
		spilled, err := f.Capture(owner, strings.NewReader(strings.Repeat("line\n", 9000)), spec, nil)
		check(t, err)
		if spilled.Artifact != "" || !strings.Contains(spilled.Preview, "erased") {
			t.Errorf("the pointer is %q, and the preview %.300q", spilled.Artifact, spilled.Preview)
		}
	}
	if inSpillDir, _ := os.ReadDir(spillDir); len(inSpillDir)+len(f.own.Names())+len(f.own.Pending()) > 0 {
		t.Errorf("it left %v, %v and %v", inSpillDir, f.own.Names(), f.own.Pending())
	}
}
