package integration

import (
	"os"
	"syscall"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

// These tests restore out of order: another store's backup, a newer one, or the same one again.

type restoreReply struct {
	Hold        bool `json:"erasures_and_revocations_hold"`
	Revocations int
	DeletedLogs int `json:"deleted_logs"`
	Removed     map[string]int
	Stuck       []string `json:"residual_paths"`
}

func replaceWith(b *rig.Box, backup string, flags ...string) restoreReply {
	b.Must("stop")
	return rig.JSON[restoreReply](b, "restore", append(flags, "--replace", backup)...)
}

// twoLogs saves a log in the store's own folder and one in a spill_dir, and returns their files.
func twoLogs(b *rig.Box, spillDir string) []string {
	plain := b.With("SPILLWAY_NO_MOUNT=1")
	files := []string{
		rig.JSON[api.Result](plain, "run", "--", "seq", "9000").StdoutArtifact,
		rig.JSON[api.Result](plain, "run", "--spill-dir", b.Path("work", spillDir), "--", "seq", "9000").StdoutArtifact,
	}
	plain.Must("log", "list")
	return files
}

func existing(files ...string) (n int) {
	for _, file := range files {
		if info, err := os.Lstat(file); err == nil && info.Size() > 0 {
			n++
		}
	}
	return n
}

func TestErasureInTheBackupTakesOnlyOlderLogsAndOnlyOnceReplaced(t *testing.T) {
	t.Parallel()
	for _, damaged := range []bool{false, true} {
		source, b := rig.New(t), rig.New(t)
		b.Shell("echo x | spillway --no-mount artifact put --subject ann --name plan")
		older := twoLogs(b, "older")
		source.Must("erase", "--subject", "local")
		backup := source.Path("work", "backup.tar")
		source.Must("backup", backup)
		newer := twoLogs(b, "newer")
		b.Must("stop")

		var flags []string
		if damaged {
			b.Shell("head -c 32 /dev/zero | dd conv=notrunc of=" + b.Data.Path("keys"))
			holds(t, b.Run("restore", "--replace", backup).Stderr, "nothing was replaced", "repeat every erasure and revocation made after")
			equal(t, "files after the refusal", existing(append(older, newer...)...), 4)
			equal(t, "an older log", b.Must("--no-mount", "log", "read", older[1], "--lines", "9000-"), "9000\n")
			flags = []string{"--despite-damage"}
		}
		equal(t, "removed", replaceWith(b, backup, flags...).Removed, map[string]int{"logs": 2, "runs": 2})
		equal(t, "older and newer files", [2]int{existing(older...), existing(newer...)}, [2]int{0, 2})
		equal(t, "runs", len(history(b)), 2)
	}
}

func TestErasureInTheOldStoreSparesNewerRecordsOfAnotherStore(t *testing.T) {
	c, other := newCaller(t), rig.New(t)
	older := c.put(newArtifact())
	other.Must("erase", "--subject", "ann")
	newer := c.put(newArtifact())
	c.Must("backup", "backup.tar")
	for range 2 {
		replaceWith(other, c.Path("work", "backup.tar"))
		restored := caller{Box: other}
		equal(t, "older and newer", [2]bool{restored.has(older), restored.has(newer)}, [2]bool{false, true})
	}
}

func TestCredentialComesBackWithItsBackup(t *testing.T) {
	c := newCaller(t)
	c.Must("backup", "before.tar")
	kept, revoked := rig.JSON[api.Issued](c.Box, "credential issue"), rig.JSON[api.Issued](c.Box, "credential issue")
	c.Must("backup", "after.tar")
	statuses := func() [2]int {
		c.Serve()
		return [2]int{c.Post(kept.Token, "/v1/status", "{}").Status, c.Post(revoked.Token, "/v1/status", "{}").Status}
	}
	for range 2 {
		replaceWith(c.Box, "before.tar")
		equal(t, "from before they were issued", statuses(), [2]int{401, 401})
		lacks(t, c.Must("credential", "list"), kept.ID)
	}
	c.Must("credential", "revoke", revoked.ID)
	equal(t, "revocations", replaceWith(c.Box, "after.tar").Revocations, 1)
	equal(t, "from after", statuses(), [2]int{200, 401})
}

func TestIncompleteRestoreIsRemembered(t *testing.T) {
	for name, harm := range map[string]string{"damaged": "echo junk >badger/MANIFEST", "empty": "rm -r ./*"} {
		t.Run(name, func(t *testing.T) {
			c := newCaller(t)
			c.put(newArtifact())
			c.Must("backup", "backup.tar")
			c.Must("erase", "--subject", "ann")
			c.Must("stop")
			c.Shell("cd " + string(c.Data) + " && " + harm)
			equal(t, "the first restore vouches", replaceWith(c.Box, "backup.tar", "--despite-damage").Hold, false)
			equal(t, "the second does", replaceWith(c.Box, "backup.tar").Hold, false)

			c.Must("backup", "later.tar")
			equal(t, "that of a later backup does", replaceWith(c.Box, "later.tar").Hold, true)
			holds(t, c.replace().Stdout, "came from an incomplete restore", doAgain)
			equal(t, "and does again", replaceWith(c.Box, "later.tar").Hold, true)
		})
	}
}

func TestDeletedLogStaysDeleted(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	file := twoLogs(b, "chosen")[0]
	b.Must("backup", "--logs", "before.tar")
	b.Must("log", "delete", file)
	b.Must("backup", "after.tar")
	for range 2 {
		equal(t, "dropped", replaceWith(b, "before.tar").DeletedLogs, 1)
		equal(t, "the file, and a read", [2]int{existing(file), b.Run("log", "read", file).Status}, [2]int{0, 1})
	}

	copied := rig.New(t)
	copied.Must("restore", b.Path("work", "before.tar"))
	equal(t, "removed from a copy", replaceWith(copied, b.Path("work", "after.tar")).Removed, map[string]int{"logs": 1, "runs": 0})
	equal(t, "its files", copied.Data.Logs("default").Names(), nil)
}

func TestFileThatWillNotGoIsReported(t *testing.T) {
	t.Parallel()
	b := rig.NewAs(t, syscall.Credential{Uid: rig.Nobody, Gid: rig.Nobody})
	file := twoLogs(b, "chosen")[1]
	b.Must("backup", "backup.tar")
	b.Shell("chmod 500 chosen")
	out := b.Run("log", "delete", file)
	equal(t, "status", out.Status, 1)
	holds(t, out.Stderr, file, "could not be removed", "permission denied")
	equal(t, "a restore names it too", replaceWith(b, "backup.tar").Stuck, []string{file})

	b.Shell("chmod 700 chosen")
	b.Must("--no-mount", "log", "list")
	_, err := os.Lstat(file)
	equal(t, "it is gone once it can go", os.IsNotExist(err), true)
}
