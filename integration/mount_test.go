package integration

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/integration/rig"
)

// walk returns every file under a folder, by path.
func walk(t *testing.T, root string) map[string]string {
	t.Helper()
	files := map[string]string{}
	rig.Check(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if info, _ := entry.Info(); err == nil && info.Size() != int64(len(content)) {
			err = fmt.Errorf("%s has size %d and %d bytes", path, info.Size(), len(content))
		}
		files[path] = string(content)
		return err
	}))
	return files
}

// withAndWithoutPassthrough runs a test on both of the ways that the kernel reads a log.
func withAndWithoutPassthrough(t *testing.T, test func(*testing.T, *rig.Box)) {
	t.Parallel()
	t.Run("as it comes", func(t *testing.T) {
		t.Parallel()
		b := rig.New(t)
		b.Serve()
		b.Mount()
		test(t, b)
	})
	t.Run("without passthrough", func(t *testing.T) {
		t.Parallel()
		test(t, rig.ServeOrdinary(t))
	})
}

func TestEveryLabelGetsASafeStableDistinctPath(t *testing.T) {
	c := newCaller(t)
	mount := c.Mount()
	cjk, long := strings.Repeat("漢", 85)+"x", strings.Repeat("s", 1024)
	want := map[string]string{}
	for i, labels := range [][3]string{
		{"ann", "../../etc/passwd", "ann/state/..%2F..%2Fetc%2Fpasswd"},
		{"ann", "a/b", "ann/state/a%2Fb"},
		{"ann", "a%2Fb", "ann/state/a%252Fb"},
		{"ann", ".", "ann/state/%2E"},
		{"..", "..", "%2E%2E/state/%2E%2E"},
		{"ann", "one\ntwo\x1b\u009b", "ann/state/one%0Atwo%1B%C2%9B"},
		{"ann", "100%", "ann/state/100%25"},
		{"ann", "notes.md", "ann/state/notes.md"},
		{"ann", "notes.md", "ann/state/notes~ID8.md"},
		{"ann", "", "ann/state/ID"},
		{"ann", cjk, ""},
		{"ann", cjk[:255] + "y", ""},
		{"ann", strings.Repeat("/", 256), ""},
		{"ann", cjk, ""},
		{long, "x", ""},
		{long[1:] + "t", "x", ""},
	} {
		a := rig.Call(c.Box, c.Client(), api.PutArtifact, api.Put{ID: uuid.NewString(), Subject: labels[0], Kind: "state", Name: labels[1], Content: fmt.Append(nil, i)})
		if labels[2] != "" {
			equal(t, "path", a.Path, mount+"/"+strings.NewReplacer("ID8", a.ID[:8], "ID", a.ID).Replace(labels[2]))
		}
		equal(t, "depth", strings.Count(strings.TrimPrefix(a.Path, mount), "/"), 3)
		equal(t, "by its path", c.Must("artifact", "get", a.Path), fmt.Sprint(i))
		info, err := os.Stat(a.Path)
		rig.Check(t, err)
		equal(t, "time", info.ModTime().UTC(), a.UpdatedAt)
		want[a.Path] = fmt.Sprint(i)
	}
	equal(t, "distinct", len(want), 16)
	c.Must("artifact", "delete", mount+"/ann/state/notes.md")
	delete(want, mount+"/ann/state/notes.md")
	equal(t, "the tree", walk(t, mount), want)
	c.Must("stop")
	c.Serve()
	equal(t, "after a restart", walk(t, mount), want)
}

func TestEveryWriteIsRefused(t *testing.T) {
	c := newCaller(t)
	c.Mount()
	for _, file := range []string{c.put(newArtifact()).Path, spillSequence(t, c.Box)} {
		fresh := filepath.Join(filepath.Dir(file), "new")
		open := func(path string, flags int) error { _, err := os.OpenFile(path, flags, 0o600); return err }
		for what, err := range map[string]error{
			"write": open(file, os.O_WRONLY), "update": open(file, os.O_RDWR), "empty": open(file, os.O_TRUNC), "create": open(fresh, os.O_CREATE),
			"truncate": os.Truncate(file, 0), "unlink": unix.Unlink(file), "rename": os.Rename(file, fresh), "link": os.Link(file, fresh),
			"symlink": os.Symlink(file, fresh), "mkdir": os.Mkdir(fresh, 0o700), "rmdir": unix.Rmdir(filepath.Dir(file)), "mknod": unix.Mkfifo(fresh, 0o600),
			"chmod": os.Chmod(file, 0o600), "chown": os.Chown(file, 1, 1), "touch": os.Chtimes(file, time.Now(), time.Now()),
			"setxattr": unix.Setxattr(file, "user.x", nil, 0), "access": unix.Access(file, unix.W_OK),
		} {
			if !errors.Is(err, syscall.EROFS) {
				t.Errorf("%s: %v", what, err)
			}
		}
	}
}

// TestMountAgreesWithAModel reads everything after every write, so each write must undo warm caches.
func TestMountAgreesWithAModel(t *testing.T) {
	c := newCaller(t)
	mount, daemon, random := c.Mount(), c.Client(), rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var live []api.Artifact
	model := map[string]string{}
	var gone []string
	forget := func(a api.Artifact) { delete(model, a.Path); gone = append(gone, a.Path) }
	for step := range 300 {
		put := api.Put{ID: uuid.NewString(), Subject: pick("ann", "bob", "c/d"), Kind: pick("state", "file"), Name: pick("a.txt", "b", "", "..")}
		put.Content = bytes.Repeat(fmt.Append(nil, step), random.IntN(3000))
		switch action, i := random.IntN(10), random.IntN(len(live)+1); {
		case action == 0:
			rig.Call(c.Box, daemon, api.Erase, api.Erasure{Selector: api.Selector{Subject: put.Subject}})
			live = slices.DeleteFunc(live, func(a api.Artifact) bool {
				if a.Subject == put.Subject {
					forget(a)
				}
				return a.Subject == put.Subject
			})
		case action < 3 && i < len(live):
			rig.Call(c.Box, daemon, api.DeleteArtifact, api.Delete{ID: live[i].ID, ExpectedVersion: live[i].Version})
			forget(live[i])
			live = slices.Delete(live, i, i+1)
		case action < 6 && i < len(live):
			old := live[i]
			put.ID, put.ExpectedVersion, put.Subject, put.Kind = old.ID, old.Version, old.Subject, old.Kind
			live[i] = rig.Call(c.Box, daemon, api.PutArtifact, put).Artifact
			equal(t, "the path stays with the name", live[i].Path == old.Path, put.Name == old.Name)
			forget(old)
			model[live[i].Path] = string(put.Content)
		default:
			live = append(live, rig.Call(c.Box, daemon, api.PutArtifact, put).Artifact)
			model[live[len(live)-1].Path] = string(put.Content)
		}
		for _, path := range gone {
			_, err := os.Stat(path)
			if _, taken := model[path]; !taken && !os.IsNotExist(err) {
				t.Fatalf("step %d: %s is still there", step, path)
			}
		}
		gone = gone[:0]
		if equal(t, fmt.Sprint("step ", step), walk(t, mount), model); t.Failed() || len(model) != len(live) {
			t.FailNow()
		}
	}
}

func TestReadersNeverSeeHalfAnUpdate(t *testing.T) {
	c := newCaller(t)
	c.Mount()
	daemon := c.Client()
	version := func(n int) []byte { return bytes.Repeat([]byte{byte(n)}, 1+n*1000) }
	first, err := daemon.Save(t.Context(), "ann", "state", "plan", version(200))
	rig.Check(t, err)
	held, err := os.Open(first.Path)
	rig.Check(t, err)
	defer held.Close()

	var readers sync.WaitGroup
	done := make(chan struct{})
	for range 3 {
		readers.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
				}
				if content, err := os.ReadFile(first.Path); err != nil || !bytes.Equal(content, version(int(content[0]))) {
					t.Errorf("read %d bytes: %v", len(content), err)
					return
				}
			}
		})
	}
	for n := range 150 {
		if _, err := daemon.Save(t.Context(), "ann", "state", "plan", version(n)); err != nil {
			t.Error(err)
		}
	}
	close(done)
	readers.Wait()
	c.Must("artifact", "delete", first.ID)
	content, err := io.ReadAll(held)
	equal(t, "an open file keeps its version", [2]any{bytes.Equal(content, version(200)), err}, [2]any{true, nil})
}

func TestListingSurvivesWritesWhileItIsRead(t *testing.T) {
	c := newCaller(t)
	c.limit(10, 1<<20, 1000)
	daemon := c.Client()
	save := func(name string) {
		_, err := daemon.Save(t.Context(), "ann", "file", name+strings.Repeat("x", 200), nil)
		rig.Check(t, err)
	}
	for i := range 200 {
		save(fmt.Sprint("old", i))
	}
	dir, err := os.Open(c.Mount() + "/ann/file")
	rig.Check(t, err)
	defer dir.Close()
	seen := map[string]int{}
	for i := 0; ; i++ {
		names, err := dir.Readdirnames(20)
		if err != nil {
			break
		}
		for _, name := range names {
			seen[name]++
		}
		save(fmt.Sprint("new", i))
		walk(t, c.Mount())
	}
	for i := range 200 {
		equal(t, "times listed", seen[fmt.Sprint("old", i)+strings.Repeat("x", 200)], 1)
	}
}

func TestLiveLogFollowsButIsNotListed(t *testing.T) {
	withAndWithoutPassthrough(t, func(t *testing.T, b *rig.Box) {
		job := rig.JSON[api.Result](b, "run", "--merge", "--until", "one", "-c", "echo one; until [ -e go ]; do sleep .02; done; echo two; until [ -e end ]; do sleep .02; done; echo three")
		equal(t, "listed", walk(t, b.Mount()), map[string]string{})
		tail := b.Program("tail", "-f", "-s", ".02", job.StdoutArtifact)
		pipe, err := tail.StdoutPipe()
		rig.Check(t, err)
		rig.Check(t, tail.Start())
		defer func() { _ = errors.Join(tail.Process.Kill(), tail.Wait()) }()
		lines := bufio.NewScanner(pipe)
		for _, step := range [][2]string{{"one", "touch go"}, {"two", "touch end"}, {"three", "spillway job wait " + job.JobID}} {
			lines.Scan()
			equal(t, "line", lines.Text(), step[0])
			b.Shell(step[1])
		}
		equal(t, "once finished", walk(t, b.Mount()), map[string]string{job.StdoutArtifact: "one\ntwo\nthree\n"})
	})
}

func TestErasureCutsOffEveryReader(t *testing.T) {
	withAndWithoutPassthrough(t, func(t *testing.T, b *rig.Box) {
		const subject = "subject-b4c1d7"
		daemon := b.Client()
		var open []*os.File
		hold := func(path string) {
			file, err := os.Open(path)
			rig.Check(t, err)
			t.Cleanup(func() { file.Close() })
			holds(t, b.Read(path), "content-9e2f") // and so into the page cache
			open = append(open, file)
		}
		for _, name := range []string{"name-77aa", "name-77aa", "name-77bb"} {
			a, err := daemon.Save(t.Context(), subject, "file", name, []byte(strings.Repeat("content-9e2f ", 500)))
			rig.Check(t, err)
			hold(a.Path)
		}
		b.Must("artifact", "delete", b.Mount()+"/"+subject+"/file/name-77bb")
		spill := func(flags ...string) string {
			return rig.JSON[api.Result](b, "run", append(flags, "--subject", subject, "-c", "yes content-9e2f | head -n 9000")...).StdoutArtifact
		}
		hold(spill())
		hold(spill("--spill-dir", "elsewhere"))
		deleted := spill()
		hold(deleted)
		b.Must("log", "delete", deleted)
		live := rig.JSON[api.Result](b, "run", "--subject", subject, "--merge", "--until", "content", "-c",
			"echo content-9e2f; until [ -e go ]; do sleep .02; done; yes content-9e2f | head -n 9000; touch finished")
		hold(live.StdoutArtifact)
		kept := spillSequence(t, b)

		erased := rig.JSON[api.ErasureReply](b, "erase", "--subject", subject)
		equal(t, "the reply", [2]any{erased.Deleted, erased.Clean}, [2]any{map[string]int{"agent_artifact": 1, "agent_log": 3, "agent_run": 4}, true})
		check := func(when string) {
			for _, file := range open {
				content, _ := io.ReadAll(io.NewSectionReader(file, 0, 1<<20))
				equal(t, when+": "+file.Name(), string(content), "")
			}
			equal(t, when+": the mount", b.Shell("ls "+b.Mount()+" "+b.Mount()+"/"+subject).Stdout, b.Mount()+":\nlocal\n")
			equal(t, when+": on disk", b.Shell("grep -rlaE 'subject-b4c1|name-77|content-9e2f' --exclude=ballast ../home ../tmp .").Stdout, "")
		}
		check("at once")
		b.Shell("touch go")
		rig.Eventually(t, "the command has ended", func() bool { return len(b.Processes()) == 1 })
		equal(t, "the command went on", b.Shell("test -e finished").Status, 0)
		check("after the live log's writer ended")
		equal(t, "others' logs", b.Read(kept), sequence(9000))

		again, err := daemon.Save(t.Context(), subject, "file", "name-77aa", []byte("new"))
		rig.Check(t, err)
		equal(t, "the subject may store again", b.Read(again.Path), "new")
		_, err = client.Call(t.Context(), daemon, api.ReadLog, api.Read{LogRef: api.LogRef{Log: live.StdoutArtifact}})
		equal(t, "a typed error", errors.Is(err, api.NotFound), true)
	})
}
