package bench

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/integration/rig"
)

const maxObjects = 100_000 // in a project

func page() []byte { return bytes.Repeat([]byte("a line of an agent's scratchpad\n"), 128) }

// together does count pieces of work from 32 goroutines.
func together(b *testing.B, count int, work func(n int) error) {
	var next atomic.Int64
	var all sync.WaitGroup
	for range 32 {
		all.Go(func() {
			for n := int(next.Add(1)); n <= count; n = int(next.Add(1)) {
				if err := work(n); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	all.Wait()
}

func artifact(n int, content []byte) api.Put {
	return api.Put{ID: uuid.NewString(), Subject: fmt.Sprint("subject", n%10), Kind: "file", Name: fmt.Sprintf("note%06d", n), Content: content}
}

// fill makes a project that holds count artifacts of 4 KiB, and returns its client and their ids.
func fill(b *testing.B, box *rig.Box, project string, count int) (c *client.Client, ids []string) {
	if project != api.DefaultProject {
		box.Must("project", "create", project)
	}
	c = box.ClientWith(client.Config{Project: project})
	rig.Call(box, c, api.ArtifactAllowance, api.SetArtifactLimits{Set: &api.ArtifactLimits{
		MaxObjectBytes: api.MaxContent, MaxBytes: gib, MaxObjects: maxObjects, MaxAgeHours: 24,
	}})
	ids, content := make([]string, count), page()
	together(b, count, func(n int) error {
		put, err := client.Call(b.Context(), c, api.PutArtifact, artifact(n, content))
		ids[n-1] = put.ID
		return err
	})
	return c, ids
}

// BenchmarkPuts is against plain files, each written, synced and renamed. Its speed-up is the ratio's inverse.
func BenchmarkPuts(b *testing.B) {
	box := rig.New(b)
	box.Serve()
	count, content, turn := 10_000**scale, page(), 0
	compare(b, 5, func() time.Duration {
		dir, err := os.MkdirTemp(box.Work, "")
		rig.Check(b, err)
		return timed(func() {
			together(b, count, func(n int) error {
				file, err := os.Create(fmt.Sprint(dir, "/new", n))
				if err != nil {
					return err
				}
				_, err = file.Write(content)
				return errors.Join(err, file.Sync(), file.Close(), os.Rename(file.Name(), fmt.Sprint(dir, "/", n)))
			})
		})
	}, func() time.Duration {
		turn++
		defer box.Shell(fmt.Sprintf("for n in $(seq 0 9); do spillway erase --project p%d --subject subject$n; done; sleep 2", turn))
		return timed(func() { fill(b, box, fmt.Sprint("p", turn), count) })
	})
}

// BenchmarkManyArtifacts is against a daemon with 1,000. A scale above 1 adds as many full projects.
func BenchmarkManyArtifacts(b *testing.B) {
	const turns = 300
	type shelf struct {
		box   *rig.Box
		c     *client.Client
		ids   []string
		mount string
	}
	var shelves [2]shelf
	var emptyMiB float64
	var peak func() float64
	for i, count := range []int{1000, maxObjects - turns} {
		s := &shelves[i]
		s.box = rig.New(b)
		pid := s.box.Serve().Process.Pid
		emptyMiB, peak = memoryMiB(pid, "RssAnon"), watchMemory(pid, "RssAnon")
		s.mount = s.box.Mount()
		s.c, s.ids = fill(b, s.box, api.DefaultProject, count)
	}
	full := shelves[1].box
	for extra := range *scale - 1 {
		fill(b, full, fmt.Sprint("p", extra), maxObjects)
	}
	random, turn := rand.New(rand.NewPCG(1, 1)), 0
	for _, operation := range []struct {
		name string
		do   func(shelf)
	}{
		{"put", func(s shelf) { rig.Call(s.box, s.c, api.PutArtifact, artifact(maxObjects+turn, page())) }},
		{"get", func(s shelf) { rig.Call(s.box, s.c, api.GetArtifact, api.Get{ID: s.ids[random.IntN(len(s.ids))]}) }},
		{"list-subject", func(s shelf) {
			rig.Call(s.box, s.c, api.ListArtifacts, api.List{Subject: fmt.Sprint("subject", turn%10), Kind: "file"})
		}},
		{"list-rare-prefix", func(s shelf) {
			rig.Call(s.box, s.c, api.ListArtifacts, api.List{NamePrefix: fmt.Sprintf("note000%d", 1+turn%9)})
		}},
		{"list-common-prefix", func(s shelf) { rig.Call(s.box, s.c, api.ListArtifacts, api.List{NamePrefix: "note00"}) }},
		{"lookup", func(s shelf) {
			n := 1 + turn%1000 // never the same twice, so the kernel has to ask
			_, err := os.Stat(fmt.Sprintf("%s/subject%d/file/note%06d", s.mount, n%10, n))
			rig.Check(b, err)
		}},
	} {
		b.Run(operation.name, func(b *testing.B) {
			on := func(s shelf) func() time.Duration {
				return func() time.Duration {
					turn++
					return timed(func() { operation.do(s) })
				}
			}
			compare(b, turns, on(shelves[0]), on(shelves[1]))
		})
	}
	b.Run("footprint", func(b *testing.B) {
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(emptyMiB, "empty-MiB")
		full.Shell("ls -lR " + shelves[1].mount + " >/dev/null")
		b.ReportMetric(peak(), "peak-MiB")
		full.Crash()
		b.ReportMetric(timed(func() { full.Must("artifact", "limits") }).Seconds(), "ready-after-crash-s")
	})
}

// BenchmarkGrepTree is against a copy of the tree on disk, both warm.
func BenchmarkGrepTree(b *testing.B) {
	box := rig.New(b)
	box.Serve()
	fill(b, box, api.DefaultProject, 10_000**scale)
	box.Shell("cp -r " + box.Mount() + " copy; chmod -R u+w copy; sync")
	compare(b, 9, grepTree(b, box, "copy"), grepTree(b, box, box.Mount()))
}

// BenchmarkExport reports the daemon's memory while it exports 1 GiB of artifacts.
func BenchmarkExport(b *testing.B) {
	box := rig.New(b)
	box.Serve()
	c, _ := fill(b, box, api.DefaultProject, 0)
	content := make([]byte, api.MaxContent)
	together(b, gib/api.MaxContent, func(n int) error {
		_, err := client.Call(b.Context(), c, api.PutArtifact, artifact(10*n, content))
		return err
	})
	box.Must("stop")
	peak := watchMemory(box.Serve().Process.Pid, "RssAnon")
	rig.Check(b, c.Export(b.Context(), io.Discard, api.Selector{Subject: "subject0"}))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(peak(), "peak-MiB")
}
