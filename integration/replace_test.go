package integration

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

const doAgain = "erase each of those subjects again"

func (c caller) replace(flags ...string) rig.Output {
	c.Must("stop")
	return c.Run(append([]string{"restore", "--replace", "backup.tar"}, flags...)...)
}

func (c caller) has(a api.PutReply) bool { return c.Run("artifact", "get", a.ID).Status == 0 }

// filesHolding searches all that a box has on disk but the backup.
func filesHolding(b *rig.Box, text string) string {
	return b.Shell("grep -rlF " + text + " . ../home ../tmp --exclude=backup.tar --exclude=ballast").Stdout
}

func TestReplaceKeepsErasuresAndRevocations(t *testing.T) {
	c := newCaller(t)
	c.Must("erase", "--subject", "ann") // before the backup, so it takes nothing from it
	kept, deleted := c.put(newArtifact()), c.put(newArtifact())
	bySource, bySubject := c.put(newArtifact()), c.put(newArtifact(), fields{"data_subject_id": "bob"})
	c.Must("run", "--subject", "bob", "-c", "yes bobs-output | head -9000")
	revoked, valid := rig.JSON[api.Issued](c.Box, "credential issue"), c.as()
	c.Must("backup", "--logs", "backup.tar")

	c.Must("artifact", "delete", deleted.ID)
	c.Must("artifact", "delete", bySubject.ID) // so the erasure finds no record of it
	c.Must("erase", "--subject", "bob")
	equal(t, "by source", c.send("erasures", fields{"source_observation_ids": []string{bySource.Source}}).Status, 200)
	c.Must("credential", "revoke", revoked.ID)
	c.Must("project", "create", "later")
	c.Must("erase", "--project", "later", "--subject", "bob")
	newer := c.put(newArtifact())
	holds(t, c.Run("restore", "--replace", "backup.tar").Stderr, "spillway stop")

	// The second time, only what the first carried over can tell what was erased.
	for range 2 {
		oldKeys, err := os.Open(c.Data.Path("keys"))
		rig.Check(t, err)
		out := c.replace()
		holds(t, out.Stdout, "erasures 3, revocations 1", "as erased: artifacts 2, logs 1, runs 1")
		lacks(t, out.Stdout+out.Stderr, doAgain)
		key := make([]byte, 32)
		_, err = oldKeys.Read(key)
		rig.Check(t, err)
		oldKeys.Close()
		equal(t, "an old key", key, make([]byte, 32))
		equal(t, "files with the erased output", filesHolding(c.Box, "bobs-output"), "")

		c.Serve()
		equal(t, "what is there", [5]bool{c.has(kept), c.has(deleted), c.has(bySource), c.has(bySubject), c.has(newer)}, [5]bool{true, true})
		equal(t, "tokens", [3]int{c.Post(revoked.Token, "/v1/status", "{}").Status, valid.send("status").Status, c.send("status").Status}, [3]int{401, 200, 200})
		refused(t, c.send("artifacts/put", newArtifact(), fields{"id": bySubject.ID}), 409, api.ArtifactConflict)
		equal(t, "damage", c.Status().Damage, nil)
		holds(t, c.Must("audit"), "restore", "credential.revoke")
	}
}

func TestReplaceKeepsTheOldLogsWithinReach(t *testing.T) {
	c := newCaller(t)
	spill := func(flags ...string) string {
		return rig.JSON[api.Result](c.Box, "run", append(flags, "--subject", "bob", "-c", "yes bobs-output | head -9000")...).StdoutArtifact
	}
	pointers := []string{spill(), spill("--spill-dir", c.Path("work", "before"))}
	c.Must("backup", "--logs", "backup.tar")
	own := c.Data.Logs("default")
	rig.Check(t, os.Truncate(own.Path(own.Names()[0]), 5))
	pointers = append(pointers, spill(), spill("--spill-dir", c.Path("work", "after")))
	c.Must("history")

	holds(t, c.replace().Stdout, "kept from the old store: logs 3, runs 2")
	for _, pointer := range pointers {
		equal(t, pointer, c.Must("log", "read", pointer, "--lines", "9000-"), "bobs-output\n")
	}
	equal(t, "logs erased", rig.JSON[api.ErasureReply](c.Box, "erase", "--subject", "bob").Deleted[api.LogSection], 4)
	equal(t, "files with the output", filesHolding(c.Box, "bobs-output"), "")
}

func TestReplaceWithABadBackupChangesNothing(t *testing.T) {
	c := newCaller(t)
	c.Must("backup", "backup.tar")
	newer := c.put(newArtifact())
	rig.Check(t, os.Truncate(c.Path("work", "backup.tar"), 2000))
	holds(t, c.replace().Stderr, "cut off")
	holds(t, c.Run("restore", "--replace", ".").Stderr, "cannot read the backup")
	equal(t, "the old store stands", c.has(newer), true)
}

func TestReplaceOfADamagedStoreMustBeAskedFor(t *testing.T) {
	for name, harm := range map[string]string{
		"it will not open": "echo junk >badger/MANIFEST",
		"a key is lost":    "head -c 32 /dev/zero | dd of=keys conv=notrunc",
	} {
		t.Run(name, func(t *testing.T) {
			c := newCaller(t)
			kept, erased := c.put(newArtifact()), c.put(newArtifact(), fields{"data_subject_id": "bob"})
			c.Must("backup", "backup.tar")
			c.Must("erase", "--subject", "bob")
			c.Must("stop")
			c.Shell("cd " + string(c.Data) + " && " + harm)

			out := c.replace()
			equal(t, "status", out.Status, 1)
			holds(t, out.Stderr, "nothing was replaced", "--despite-damage")
			equal(t, "still damaged", c.has(kept), false)
			holds(t, c.replace("--despite-damage").Stdout, "The old store was damaged", doAgain)
			equal(t, "mended", c.has(kept), true)
			equal(t, "the erased artifact is back", c.has(erased), name == "it will not open")
		})
	}
}

func TestRestoreWithNoHistorySaysWhatToDoAgain(t *testing.T) {
	c := newCaller(t)
	guest := c.as()
	before := time.Now()
	c.Must("backup", "backup.tar")
	backup := c.Path("work", "backup.tar")
	taken := rig.JSON[struct {
		Date time.Time `json:"backup_date"`
	}](rig.New(t), "restore", backup).Date
	equal(t, "the date is the backup's own", taken.After(before), true)
	holds(t, rig.New(t).Must("restore", backup), taken.Format(time.RFC3339), doAgain, "credential revoke")
	holds(t, rig.New(t).Must("restore", "--replace", rig.Root(t)+"/integration/testdata/format1-backup.tar"), "backup of 2200-01-02T", doAgain)

	other := rig.New(t)
	other.Must("artifact", "list")
	other.Must("stop")
	holds(t, other.Must("restore", "--replace", backup), "no trace of this backup", doAgain)
	other.Serve()
	equal(t, "an issued token", other.Post(guest.token, "/v1/status", "{}").Status, 200)
}

func TestReplaceOfAFormat1Store(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	rig.Check(t, os.CopyFS(string(b.Data), os.DirFS("testdata/format1")))
	out := b.Must("restore", "--replace", rig.Root(t)+"/integration/testdata/format1-backup.tar")
	holds(t, out, "as erased: artifacts 0, logs 0")
	equal(t, "the log", b.Must("log", "read", "last"), "one\nFAIL: two\n")
	equal(t, "runs", strings.Count(b.Must("history"), "make test"), 1)
	equal(t, "damage", b.Status().Damage, nil)
}

func TestUsersOwnFoldersAreLeftAlone(t *testing.T) {
	c := newCaller(t)
	c.Must("backup", "backup.tar")
	c.Shell("cd " + string(c.Data) + " && mkdir restored restoring && echo mine | tee restored/keys restoring/keys")
	equal(t, "status", c.replace().Status, 0)
	c.Must("artifact", "list")
	equal(t, "their files", c.Read(c.Data.Path("restored", "keys"))+c.Read(c.Data.Path("restoring", "keys")), "mine\nmine\n")
}

func TestAdviceForALostFormatFileWorks(t *testing.T) {
	c := newCaller(t)
	kept := c.put(newArtifact())
	c.Must("backup", "backup.tar")
	c.Must("stop")
	rig.Check(t, os.Remove(c.Data.Path("format")))
	advice := "echo 2 > " + c.Data.Path("format")
	for _, line := range []string{"restore backup.tar", "restore --replace --despite-damage backup.tar", "artifact list"} {
		holds(t, c.Run(strings.Fields(line)...).Stderr, advice)
	}
	c.Shell(advice)
	equal(t, "the restore, and the artifact", [2]any{c.replace().Status, c.has(kept)}, [2]any{0, true})

	c.Shell("mkdir other; touch other/notes")
	holds(t, c.Run("restore", "--data-dir", "other", "backup.tar").Stderr, "choose an empty --data-dir")
}

func TestCommandsSayThatARestoreIsInProgress(t *testing.T) {
	c := newCaller(t)
	backup := c.Must("backup")
	c.Must("stop")
	restore := c.Command("restore", "--replace")
	input, err := restore.StdinPipe()
	rig.Check(t, err)
	defer input.Close()
	rig.Check(t, restore.Start())
	rig.Eventually(t, "the restore holds the directory", func() bool { _, held := c.Data.Holder(); return held })

	for _, line := range []string{"artifact list", "restore --replace /dev/null"} {
		out := c.Run(strings.Fields(line)...)
		holds(t, out.Stderr, "a restore into "+string(c.Data)+" is in progress")
		lacks(t, out.Stderr, "spillway stop")
	}
	pointer := pointerIn(t, c.Must("run", "--", "seq", "9000"))

	_, err = io.WriteString(input, backup)
	rig.Check(t, errors.Join(err, input.Close()))
	rig.Check(t, restore.Wait())
	equal(t, "a log from meanwhile", c.Must("log", "read", pointer, "--lines", "9000-"), "9000\n")
}
