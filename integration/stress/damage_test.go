package stress

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/integration/rig"
)

// victim is a data directory with records in tables, in the write-ahead log and in value logs, as a crash left it.
type victim struct {
	box     *rig.Box
	want    map[string][]byte // by id; nil if deleted
	log     string
	logText string
}

func newVictim(t *testing.T) victim {
	v := victim{box: rig.New(t), want: map[string][]byte{}}
	b := v.box
	for phase, end := range []func(){func() { b.Must("stop") }, b.Crash} {
		b.Serve("--no-mount")
		c := b.Client()
		for i := range 30 {
			name := fmt.Sprint(i + 15*phase) // half are updates
			content := payload(fmt.Sprint(name, "/", phase), i%2*3000)
			put, err := c.Save(t.Context(), "ann", "file", name, content)
			rig.Check(t, err)
			if v.want[put.ID] = content; i%10 == 3 {
				b.Must("artifact", "delete", put.ID)
				v.want[put.ID] = nil
			}
		}
		if phase == 0 {
			r := rig.JSON[api.Result](b, "run", "--", "seq", "3000")
			v.log, v.logText = filepath.Base(r.StdoutArtifact), b.Read(r.StdoutArtifact)
		}
		end()
	}
	b.Shell("cd " + string(b.Data) + "; rm ballast daemon.json")
	return v
}

// harm flips a byte of a file, or cuts it short, somewhere in the part that is in use.
func harm(t *testing.T, path string, random *rand.Rand) string {
	content, err := os.ReadFile(path)
	rig.Check(t, err)
	used := len(bytes.TrimRight(content, "\x00"))
	if filepath.Base(path) == "keys" {
		used = 64 * 128
	}
	at := random.IntN(max(1, used))
	if random.IntN(3) == 0 {
		rig.Check(t, os.Truncate(path, int64(at)))
		return fmt.Sprintf("%s cut at %d", filepath.Base(path), at)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	rig.Check(t, err)
	_, err = file.WriteAt([]byte{content[at] ^ 1<<random.IntN(8)}, int64(at))
	rig.Check(t, errors.Join(err, file.Close()))
	return fmt.Sprintf("%s flipped at %d", filepath.Base(path), at)
}

func TestDamage(t *testing.T) {
	v := newVictim(t)
	patterns := []string{"badger/*.sst", "badger/*.vlog", "badger/*.mem", "keys", "logs/default/*.txt", "badger/[MKD]*"}
	outcomes := map[string]int{}
	for trial := range sized(18, 900) {
		t.Run(fmt.Sprint(trial), func(t *testing.T) {
			b, random := rig.New(t), randomFor(trial)
			b.Shell(fmt.Sprintf("mkdir -p %s; cp -a --sparse=always %s/. %[1]s", b.Data, v.box.Data))
			files, _ := filepath.Glob(b.Data.Path(patterns[trial%len(patterns)]))
			t.Log(harm(t, files[random.IntN(len(files))], random))
			outcomes[v.examine(t, b)]++
		})
	}
	t.Logf("outcomes: %v", outcomes)
}

func (v victim) examine(t *testing.T, b *rig.Box) (outcome string) {
	if out := b.Run("artifact", "limits"); out.Status != 0 {
		if !strings.Contains(out.Stderr, "damaged") || !strings.Contains(out.Stderr, "spillway restore") || strings.Count(out.Stderr, "\n") != 1 {
			t.Errorf("a store that cannot open says: %s\n%.1500s", out.Stderr, b.Read(b.Data.DaemonLog()))
		}
		return "refused to open"
	}
	c, mount, reported := b.Client(), b.Mount(), len(b.Status().Damage) > 0
	outcome = "all intact"
	intact := 0
	for id, want := range v.want {
		got, err := client.Call(t.Context(), c, api.GetArtifact, api.Get{ID: id})
		switch {
		case err == nil && want != nil && bytes.Equal(got.Content, want) && b.Read(got.Path) == string(want), want == nil && errors.Is(err, api.NotFound):
			intact++
		case errors.Is(err, api.StoreDamaged), errors.Is(err, api.NotFound) && reported:
			outcome = "damage named"
		default:
			t.Errorf("artifact %s: %.30q, want %.30q: %v", id, got.Content, want, err)
		}
	}
	if grep := b.Shell("grep -rhv '^[0-9]*/[01]$' " + mount + "/ann"); grep.Stdout != "" {
		t.Errorf("wrong bytes in the mount: %.100q", grep.Stdout)
	}
	if read := b.Run("log", "read", v.log, "--max-output-size", "1MB"); read.Stdout != v.logText {
		if outcome = "damage named"; !strings.Contains(read.Stderr, "damaged") && !reported {
			t.Errorf("the log: %.100q, %s", read.Stdout, read.Stderr)
		}
	}
	if _, err := c.Save(t.Context(), "bob", "file", "new", nil); err != nil {
		t.Errorf("a write after damage: %v", err)
	}
	if erased := b.Run("erase", "--subject", "ann"); erased.Status != 0 {
		t.Errorf("an erasure after damage: %s", erased.Stderr)
	}
	t.Logf("%d of %d intact", intact, len(v.want))
	return outcome
}

func TestDamageToOneRecordSparesTheOthers(t *testing.T) {
	v := newVictim(t)
	b := v.box
	keys := []byte(b.Read(b.Data.Path("keys")))
	keys[0] ^= 1
	rig.Check(t, os.WriteFile(b.Data.Path("keys"), keys, 0o600))
	var lost []string
	for id, want := range v.want {
		if out := b.Run("artifact", "get", id); out.Stdout != string(want) {
			lost = append(lost, id)
		}
	}
	if doctor := b.Run("doctor"); len(lost) != 1 || !strings.Contains(doctor.Stdout, "1 of project default's records") || b.Run("backup").Status == 0 {
		t.Fatalf("lost %v; doctor says %s", lost, doctor.Stdout)
	}
	b.Must("artifact", "delete", lost[0])
	b.Must("backup")
}
