package logdir

import (
	"sync"
	"testing"
	"time"
)

// The daemon's scan forgets a side record while a request may be reading it.
func TestDescribeWhileForgotten(t *testing.T) {
	folder := Folder(t.TempDir())
	for range 2000 {
		name := Name(Stdout, NewRun())
		side, err := folder.createSide(name, Record{Subject: "ada", Started: time.Now()})
		if err != nil {
			t.Fatal(err)
		}
		side.close()
		var reader sync.WaitGroup
		reader.Go(func() {
			for {
				r, _, err := folder.Describe(name)
				if err != nil {
					return
				}
				if r.Subject != "ada" {
					t.Errorf("described as %+v", r)
				}
			}
		})
		if err := folder.Forget(name); err != nil {
			t.Fatal(err)
		}
		reader.Wait()
	}
}
