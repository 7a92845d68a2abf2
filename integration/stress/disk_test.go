package stress

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/home"
	"spillway/integration/rig"
)

// onSmallDisks runs a test with the data directory and the temp folder on a small file system of their own.
func onSmallDisks(t *testing.T, test func(t *testing.T, b *rig.Box, disk string)) {
	for name, mount := range map[string]string{
		"tmpfs": "mount -t tmpfs -o size=160m tmpfs disk",
		"ext4":  "truncate -s 200M image && /sbin/mkfs.ext4 -q -m 0 image && mount -o loop image disk",
	} {
		t.Run(name, func(t *testing.T) {
			rig.NeedRoot(t)
			b := rig.New(t)
			disk := b.Path("work", "disk")
			if out := b.Shell("mkdir disk && " + mount + " && mkdir disk/tmp"); out.Status != 0 {
				rig.Need(t, false, "a small disk: "+out.Stderr)
			}
			b = b.With("SPILLWAY_DATA_DIR="+disk+"/data", "TMPDIR="+disk+"/tmp")
			b.Data = home.Dir(disk + "/data")
			t.Cleanup(func() {
				b.Run("stop")
				rig.Check(t, syscall.Unmount(disk, syscall.MNT_DETACH))
			})
			b.Serve()
			b.Mount()
			allow(b, b.Client(), 1<<30, 100_000)
			test(t, b, disk)
		})
	}
}

func save(b *rig.Box, c *client.Client, subject, name string, size int) (api.PutReply, error) {
	return c.Save(b.T.Context(), subject, "file", name, payload(name, size))
}

// checkFull requires all that must go on while the disk is full.
func checkFull(t *testing.T, b *rig.Box, kept api.PutReply, round int) {
	t.Helper()
	c := b.Client()
	out := b.Run("run", "-c", "seq 3000000; exit 7")
	if out.Status != 7 || !strings.HasSuffix(out.Stdout, "\n3000000\n") || !strings.Contains(out.Stdout, "floor") && !strings.Contains(out.Stdout, "no space") {
		t.Fatalf("a command on a full disk: status %d, %q", out.Status, regexp.MustCompile(`(?m)^\d+\n`).ReplaceAllString(out.Stdout, ""))
	}
	if _, pointer, found := strings.Cut(out.Stdout, "saved to: "); found {
		b.Read(pointer[:strings.IndexByte(pointer, '\n')])
	}
	if r := rig.Call(b, c, api.Exec, api.Command{Command: "echo hi"}); r.Stdout != "hi\n" {
		t.Fatalf("exec: %+v", r)
	}
	var err error
	for n := 0; err == nil && n < 100; n++ { // a compaction may just have given some space back
		_, err = save(b, c, "bulk", fmt.Sprint("refused", n), 400_000)
	}
	if !errors.Is(err, api.StorageCapacity) || !strings.Contains(err.Error(), "free some space") {
		t.Fatalf("a put on a full disk: %v", err)
	}
	if want := payload(kept.Name, 5000); b.Read(kept.Path) != string(want) || !bytes.Equal(rig.Call(b, c, api.GetArtifact, api.Get{ID: kept.ID}).Content, want) {
		t.Fatal("a read on a full disk has wrong bytes")
	}
	b.Must("artifact", "delete", fmt.Sprintf("%s/spare/file/%d", b.Mount(), round))
	if erased := rig.JSON[api.ErasureReply](b, "erase", "--subject", fmt.Sprint("spare", round)); !erased.Clean || erased.Deleted[api.ArtifactSection] != 1 {
		t.Fatalf("an erasure on a full disk: %+v", erased)
	}
}

func prepare(t *testing.T, b *rig.Box, rounds int) api.PutReply {
	c := b.Client()
	for round := range rounds {
		_, first := save(b, c, "spare", fmt.Sprint(round), 10)
		_, second := save(b, c, fmt.Sprint("spare", round), "x", 10)
		rig.Check(t, errors.Join(first, second))
	}
	kept, err := save(b, c, "ann", "kept", 5000)
	rig.Check(t, err)
	return kept
}

func checkRecovers(t *testing.T, b *rig.Box) {
	t.Helper()
	c := b.Client()
	rig.Eventually(t, "puts work again", func() bool { _, err := save(b, c, "ann", "again", 400_000); return err == nil })
	if r := rig.JSON[api.Result](b, "run", "--", "seq", "9000"); !strings.HasPrefix(r.StdoutArtifact, b.Mount()) {
		t.Fatalf("no log after space came back: %s", r.Stdout)
	}
	if damage := b.Status().Damage; len(damage) > 0 {
		t.Fatal(damage)
	}
}

func TestDiskFilledByAnotherProgram(t *testing.T) {
	onSmallDisks(t, func(t *testing.T, b *rig.Box, disk string) {
		rounds := sized(1, 10)
		kept := prepare(t, b, 3*rounds)
		fill := func() { b.Shell("cat /dev/zero >>disk/hog; sync -f disk; cat /dev/zero >>disk/hog") }
		for round := range rounds {
			pid := b.Status().PID
			fill()
			checkFull(t, b, kept, 3*round)
			fill()
			checkFull(t, b, kept, 3*round+1)
			if b.Status().PID != pid {
				t.Fatal("the daemon died")
			}
			b.Crash()
			fill()
			b.Must("run", "--", "true")
			checkFull(t, b, kept, 3*round+2)
			rig.Check(t, os.Remove(disk+"/hog"))
			checkRecovers(t, b)
			rig.Eventually(t, "the reserve is back", func() bool { info, _ := os.Stat(b.Data.Path("ballast")); return info.Size() > 30<<20 })
		}
	})
}

func TestDiskFilledByUs(t *testing.T) {
	onSmallDisks(t, func(t *testing.T, b *rig.Box, _ string) {
		rounds := sized(1, 5)
		kept, c, pid := prepare(t, b, 2*rounds), b.Client(), b.Status().PID
		for round := range rounds {
			var err error
			for n := 0; err == nil; n++ {
				_, err = save(b, c, "bulk", fmt.Sprint(n), 500_000)
			}
			if !errors.Is(err, api.StorageCapacity) {
				t.Fatal(err)
			}
			checkFull(t, b, kept, 2*round)
			b.Must("erase", "--subject", "bulk")
			b.Must("erase", "--subject", "local")
			rig.Eventually(t, "the space is given back", func() bool { return b.Status().FreeBytes > 60<<20 })
			checkRecovers(t, b)

			b.Must("run", "--subject", "bulk", "-c", "yes | head -c 300M")
			checkFull(t, b, kept, 2*round+1)
			b.Must("erase", "--subject", "bulk")
			checkRecovers(t, b)
		}
		if b.Status().PID != pid {
			t.Fatal("the daemon died")
		}
	})
}
