package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/integration/rig"
)

// spillLog posts a small log, and returns its pointer.
func spillLog(ctx context.Context, c *client.Client, subject, spillDir string) (string, error) {
	query := url.Values{"data_subject_id": {subject}, "max_output_size": {"1024"}}
	if spillDir != "" {
		query.Set("spill_dir", spillDir)
	}
	spilled, err := c.Spill(ctx, strings.NewReader(strings.Repeat("a line of a log\n", 100)), query)
	return spilled.Artifact, err
}

// writeRuns leaves finished runs with one log each, as supervisors would, for the daemon to adopt.
func writeRuns(box *rig.Box, subject string, count int) {
	const sideRecord = `{"run":{"id":%[1]q,"order":%[2]d,"subject":%[3]q,"command":"make","started":%[4]q,"end":{"time":%[4]q}}}
{"log":{"name":"stdout_%[1]s.txt"}}
`
	folder := box.Data.Logs(api.DefaultProject)
	for range count {
		id, now := strings.ToLower(rand.Text()[:8]), time.Now()
		text := fmt.Appendf(nil, sideRecord, id, now.UnixNano(), subject, now.Format(time.RFC3339Nano))
		rig.Check(box.T, os.WriteFile(folder.Path("stdout_"+id+".txt"), page(), 0o600))
		rig.Check(box.T, os.WriteFile(folder.Path(fmt.Sprintf(".pending/%019d-%s.json", now.UnixNano(), id)), text, 0o600))
	}
}

// slowestPut puts one artifact after another until done closes.
func slowestPut(box *rig.Box, c *client.Client, done <-chan struct{}) (slowest time.Duration) {
	for n := 0; ; n++ {
		slowest = max(slowest, timed(func() { rig.Call(box, c, api.PutArtifact, artifact(n, page())) }))
		select {
		case <-done:
			return slowest
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func inBackground(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}

// BenchmarkPutDuringErasure reports another project's slowest put while 20,000 logs are erased, all of which
// the kernel has looked up in the mount. Its baseline is the slowest in two seconds with no erasure.
func BenchmarkPutDuringErasure(b *testing.B) {
	box := rig.New(b)
	box.Serve()
	mount, c := box.Mount(), box.Client()
	other, _ := fill(b, box, "other", 0)
	var erasures []time.Duration
	compare(b, 3, func() time.Duration {
		return slowestPut(box, other, inBackground(func() { time.Sleep(2 * time.Second) }))
	}, func() time.Duration {
		writeRuns(box, "ann", 20_000**scale)
		rig.Call(box, c, api.ListLogs, api.LogQuery{})
		box.Shell("sync -f .; ls -l " + mount + "/ann/log")
		return slowestPut(box, other, inBackground(func() {
			erasures = append(erasures, timed(func() {
				if e, err := client.Call(b.Context(), c, api.Erase, api.Erasure{Selector: api.Selector{Subject: "ann"}}); !e.Clean || e.Deleted[api.LogSection] != 20_000**scale {
					b.Errorf("%+v, %v", e, err)
				}
			}))
		}))
	})
	b.ReportMetric(median(erasures).Seconds()*1000, "erasure-ms")
}

// BenchmarkReadDuringSync times reads while a commit's sync takes 3 s. Its baseline is the same read with no commit in flight.
func BenchmarkReadDuringSync(b *testing.B) {
	for _, read := range []string{"get", "artifact", "log"} {
		b.Run(read, func(b *testing.B) {
			box := rig.New(b)
			syncs := box.ServeWithSlowSyncs()
			box.Mount()
			c, writer := box.Client(), box.Client()
			// Each read is the first of its file, so that the kernel's cache cannot serve it.
			prepare := func() func() {
				put := rig.Call(box, c, api.PutArtifact, artifact(0, page()))
				log, err := spillLog(b.Context(), c, "ann", "")
				rig.Check(b, err)
				rig.Call(box, c, api.ListLogs, api.LogQuery{})
				return map[string]func(){
					"get":      func() { rig.Call(box, c, api.GetArtifact, api.Get{ID: put.ID}) },
					"artifact": func() { box.Read(put.Path) },
					"log":      func() { box.Read(log) },
				}[read]
			}
			compare(b, 3, func() time.Duration { return timed(prepare()) }, func() time.Duration {
				measured, unrelated := prepare(), rig.Call(box, c, api.PutArtifact, artifact(1, page()))
				reached, release := syncs.HoldNext()
				put := inBackground(func() { _, _ = client.Call(b.Context(), writer, api.PutArtifact, artifact(2, page())) })
				<-reached
				time.AfterFunc(3*time.Second, release)
				otherReader := inBackground(func() { _, _ = os.ReadFile(unrelated.Path) })
				time.Sleep(10 * time.Millisecond)
				defer func() { _, _ = <-put, <-otherReader }()
				return timed(measured)
			})
		})
	}
}

// BenchmarkWriteBesideHungDisk times writes while an erasure waits for a spill_dir whose disk hangs, for at most 3 s.
// Its baseline is the same write while the disk answers.
func BenchmarkWriteBesideHungDisk(b *testing.B) {
	for _, name := range []string{"put", "spill", "erasure"} {
		b.Run(name, func(b *testing.B) {
			box := rig.New(b)
			disk := box.NewDisk()
			box.Serve()
			c := box.Client()
			erase := func(subject string) error {
				_, err := client.Call(b.Context(), c, api.Erase, api.Erasure{Selector: api.Selector{Subject: subject}})
				return err
			}
			write := map[string]func(){
				"put":     func() { rig.Call(box, c, api.PutArtifact, artifact(0, page())) },
				"spill":   func() { _, err := spillLog(b.Context(), c, "bob", ""); rig.Check(b, err) },
				"erasure": func() { rig.Check(b, erase("bob")) },
			}[name]
			turn := 0
			prepare := func() (subject string) {
				turn++
				subject = fmt.Sprint("ann", turn)
				_, onDisk := spillLog(b.Context(), c, subject, disk.Dir)
				_, inStore := spillLog(b.Context(), c, "bob", "")
				rig.Check(b, errors.Join(onDisk, inStore))
				rig.Call(box, c, api.ListLogs, api.LogQuery{})
				time.Sleep(100 * time.Millisecond)
				return subject
			}
			compare(b, 5, func() time.Duration { prepare(); return timed(write) }, func() time.Duration {
				subject := prepare()
				disk.Hang()
				limit := time.AfterFunc(3*time.Second, disk.Return)
				blocked := inBackground(func() { _ = erase(subject) })
				time.Sleep(100 * time.Millisecond)
				took := timed(write)
				limit.Stop()
				disk.Return()
				<-blocked
				return took
			})
		})
	}
}
