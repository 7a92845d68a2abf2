package stress

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/integration/rig"
)

// writer works on one subject, one request at a time, and so knows what the
// store must hold: what was acknowledged, with or without its last request.
type writer struct {
	t       *testing.T
	name    string
	erased  int // the subject's generation
	random  *rand.Rand
	held    map[string]version // by id
	logs    map[string][]byte  // by path
	counter int
	// unanswered applies the request that the crash cut off, if the store turns out to have done it.
	unanswered func(found map[string]version)
	done       map[string]int // by audit operation
}

type version struct {
	id, path string
	content  []byte
}

func (w *writer) subject() string { return fmt.Sprintf("%s-generation-%d-", w.name, w.erased) }

// work goes on until the daemon is gone.
func (w *writer) work(c *client.Client) {
	var err error
	for err == nil {
		err = w.step(w.t.Context(), c)
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code != api.Unavailable {
		w.t.Errorf("refused: %v", err)
	}
}

func (w *writer) step(ctx context.Context, c *client.Client) error {
	w.counter++
	content := payload(fmt.Sprint(w.subject(), w.counter), w.random.IntN(30000))
	id := uuid.NewString()
	if ids := slices.Sorted(maps.Keys(w.held)); len(ids) > 0 {
		id = ids[w.random.IntN(len(ids))]
	}
	old, exists := w.held[id]
	switch n := w.random.IntN(100); {
	case n < 3:
		return w.erase(ctx, c)
	case n < 12:
		spilled, err := c.Spill(ctx, bytes.NewReader(content), url.Values{"data_subject_id": {w.subject()}, "max_output_size": {"1"}})
		if err == nil {
			w.logs[spilled.Artifact] = content
		}
		return err
	case n < 25 && exists:
		if got, err := os.ReadFile(old.path); err == nil && !bytes.Equal(got, old.content) {
			w.t.Errorf("%s has wrong bytes in the mount", old.path)
		}
		return nil
	case n < 40 && exists:
		w.unanswered = func(found map[string]version) {
			if _, still := found[id]; !still {
				delete(w.held, id)
				w.done["artifact.delete"]++
			}
		}
		_, err := client.Call(ctx, c, api.DeleteArtifact, api.Delete{ID: id, ExpectedVersion: old.id})
		return w.answered(err, nil)
	case n < 70:
		id, old = uuid.NewString(), version{}
	}
	w.unanswered = func(found map[string]version) {
		if bytes.Equal(found[id].content, content) {
			w.held[id] = found[id]
			w.done["artifact.put"]++
		}
	}
	put, err := client.Call(ctx, c, api.PutArtifact, api.Put{ID: id, ExpectedVersion: old.id, Subject: w.subject(), Kind: "file", Name: id, Content: content})
	return w.answered(err, map[string]version{id: {put.Version, put.Path, content}})
}

func (w *writer) answered(err error, outcome map[string]version) error {
	if err == nil {
		w.unanswered(outcome)
		w.unanswered = nil
	}
	return err
}

func (w *writer) erase(ctx context.Context, c *client.Client) error {
	if len(w.held) == 0 {
		return nil // nothing would tell whether it was done
	}
	w.unanswered = func(found map[string]version) {
		if len(found) == 0 {
			clear(w.held)
			clear(w.logs)
			w.erased++
			w.done["erase"]++
		}
	}
	_, err := client.Call(ctx, c, api.Erase, api.Erasure{Selector: api.Selector{Subject: w.subject()}})
	return w.answered(err, nil)
}

func (w *writer) verify(b *rig.Box, c *client.Client, all []api.Artifact, subjects []os.DirEntry) {
	found := map[string]version{}
	for _, a := range all {
		if strings.HasPrefix(a.Subject, w.name) {
			found[a.ID] = version{a.Version, a.Path, []byte(b.Read(a.Path))}
		}
	}
	if w.unanswered != nil {
		w.unanswered(found)
		w.unanswered = nil
	}
	if len(found) != len(w.held) {
		w.t.Fatalf("%s has %d artifacts, want %d", w.name, len(found), len(w.held))
	}
	for id, want := range w.held {
		if got := rig.Call(b, c, api.GetArtifact, api.Get{ID: id}); got.Version != want.id || !bytes.Equal(got.Content, want.content) || !bytes.Equal(found[id].content, want.content) {
			w.t.Fatalf("an acknowledged write to %s was lost", id)
		}
	}
	for path, want := range w.logs {
		if b.Read(path) != string(want) {
			w.t.Fatalf("log %s was lost", path)
		}
	}
	for _, subject := range subjects {
		if strings.HasPrefix(subject.Name(), w.name) && subject.Name() != w.subject() {
			w.t.Fatalf("the erased subject %s is back", subject.Name())
		}
	}
}

func newWriters(t *testing.T) []*writer {
	writers := make([]*writer, 6)
	for i := range writers {
		writers[i] = &writer{t: t, name: fmt.Sprint("w", i), random: randomFor(i), held: map[string]version{}, logs: map[string][]byte{}, done: map[string]int{}}
	}
	return writers
}

func TestCrashes(t *testing.T) {
	b := rig.New(t)
	b.Serve()
	mount := b.Mount()
	allow(b, b.Client(), 1<<30, 100_000)
	writers := newWriters(t)
	random, crashes := randomFor(-1), 0
	for ; needsMore(writers, crashes, sized(12, 500)); crashes++ {
		c := b.Client()
		var working sync.WaitGroup
		for _, w := range writers {
			working.Go(func() { w.work(c) })
		}
		time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
		b.Crash()
		working.Wait()
		c.Close()
		if random.IntN(4) == 0 {
			crashWhileStarting(t, b, time.Duration(random.IntN(60))*time.Millisecond)
		}

		b.Must("run", "--", "true")
		if got := b.Mounts(); !slices.Equal(got, []string{mount}) {
			t.Fatalf("after a crash the mounts are %v\n%s", got, b.Read(b.Data.DaemonLog()))
		}
		all := checkBooks(t, b, c)
		subjects, err := os.ReadDir(mount)
		rig.Check(t, err)
		for _, w := range writers {
			w.verify(b, c, all, subjects)
		}
		c.Close()
	}
	t.Logf("%d crashes; audited: %v", crashes, checkAudit(t, b, writers))
}

// writeOperations are the audit's names for the writes that a writer counts.
var writeOperations = []string{"artifact.put", "artifact.delete", "erase"}

func timesDone(writers []*writer, operation string) (done int) {
	for _, w := range writers {
		done += w.done[operation]
	}
	return done
}

// needsMore reports whether to run another round. A busy machine gets little done in one,
// so rounds go on past the wanted number, for a while, until each kind of write has happened.
func needsMore(writers []*writer, rounds, wanted int) bool {
	const mostExtraRounds = 50
	lacksKind := slices.ContainsFunc(writeOperations, func(operation string) bool { return timesDone(writers, operation) == 0 })
	return rounds < wanted || lacksKind && rounds < wanted+mostExtraRounds
}

// checkAudit requires one entry for each write that was done, and returns the entries' counts by operation.
func checkAudit(t *testing.T, b *rig.Box, writers []*writer) map[string]int {
	t.Helper()
	audited := map[string]int{}
	for entry, err := range b.Client().Audit(t.Context()) {
		rig.Check(t, err)
		audited[entry.Operation]++
	}
	for _, operation := range writeOperations {
		if done := timesDone(writers, operation); done == 0 || audited[operation] != done {
			t.Errorf("%s: %d done, %d audited", operation, done, audited[operation])
		}
	}
	return audited
}

func crashWhileStarting(t *testing.T, b *rig.Box, after time.Duration) {
	daemon := b.Command("serve")
	rig.Check(t, daemon.Start())
	time.Sleep(after)
	rig.Check(t, daemon.Process.Kill())
	_ = daemon.Wait()
}

// checkBooks recounts the usage, and matches the index with the files. It returns the artifacts.
func checkBooks(t *testing.T, b *rig.Box, c *client.Client) (artifacts []api.Artifact) {
	t.Helper()
	status := rig.Call(b, c, api.GetStatus, api.Empty{})
	if len(status.Damage) > 0 {
		t.Fatalf("damage: %v", status.Damage)
	}
	use := status.Project
	for a, err := range c.Artifacts(t.Context(), api.List{Limit: 100}) {
		rig.Check(t, err)
		artifacts = append(artifacts, a)
		use.Artifacts.UsedObjects--
		use.Artifacts.UsedBytes -= a.Bytes
	}
	var indexed []string
	for log, err := range c.Logs(t.Context(), api.LogQuery{Limit: 1000}) {
		rig.Check(t, err)
		indexed = append(indexed, log.ID+".txt")
		use.Logs.UsedLogs--
		use.Logs.UsedBytes -= log.Bytes
	}
	if left := [4]int64{use.Artifacts.UsedObjects, use.Artifacts.UsedBytes, use.Logs.UsedLogs, use.Logs.UsedBytes}; left != [4]int64{} {
		t.Fatalf("usage differs from a recount by %v", left)
	}
	slices.Sort(indexed)
	if files := b.Data.Logs("default").Names(); !slices.Equal(files, indexed) {
		t.Fatalf("the files are %v, and the index has %v", files, indexed)
	}
	return artifacts
}

func TestKilledSupervisors(t *testing.T) {
	b := rig.New(t)
	b.Serve()
	random, kills := randomFor(0), sized(10, 200)
	for n := range kills {
		before := len(b.Data.Logs("default").Names())
		run := b.Command("run", "-c", "i=0; while :; do seq $((i+1)) $((i+=3000)); sleep .01; done & sleep 600")
		rig.Check(t, run.Start())
		// Half are killed at any moment of their start, and half while they write.
		if n%2 == 0 {
			rig.Eventually(t, "it has begun a log", func() bool { return len(b.Data.Logs("default").Names()) > before })
		}
		time.Sleep(time.Duration(random.IntN(80)) * time.Millisecond)
		rig.Check(t, run.Process.Signal(syscall.SIGKILL))
		_ = run.Wait()
		rig.Eventually(t, "only the daemon is left", func() bool { return len(b.Processes()) == 1 })
	}
	checkBooks(t, b, b.Client())
	logs := rig.JSON[api.LogList](b, "log list").Logs
	for _, log := range logs {
		text := b.Read(log.Path)
		if log.Running || log.ExitCode != nil || !strings.HasPrefix(b.Shell(fmt.Sprint("seq ", strings.Count(text, "\n")+1)).Stdout, text) {
			t.Errorf("not the start of the output, marked as cut short: %+v", log)
		}
	}
	if len(logs) < kills/2 {
		t.Errorf("%d logs are listed, of at least %d", len(logs), kills/2)
	}
	for _, run := range rig.JSON[api.RunList](b, "history").Runs {
		if run.Running || run.ExitCode != nil {
			t.Errorf("not marked as cut short: %+v", run)
		}
	}
	t.Logf("%d supervisors killed; %d had begun a log", kills, len(logs))
}
