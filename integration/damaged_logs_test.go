package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

func TestDamagedLogsAreNamedEverywhere(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve("--no-mount")
	spill := func(flags ...string) string {
		return rig.JSON[api.Result](b, "run", append(flags, "--", "seq", "9000")...).StdoutArtifact
	}
	id := func(path string) string { return strings.TrimSuffix(filepath.Base(path), ".txt") }
	chosen := []string{"--spill-dir", b.Path("work", "chosen")}
	cut, zeroed, cutElsewhere, edited, whole := spill(), spill(), spill(chosen...), spill(chosen...), spill()
	b.Must("history")
	b.Must("stop")
	// A power cut takes a file's end, or leaves zeros there, and does not change its time.
	b.Shell(fmt.Sprintf(`harm() { touch -r $1 time; truncate -s 100 $1; truncate -s $2 $1; touch -r time $1; }
		harm %s 100; harm %s %d; harm %s 100; echo mine >%s`, cut, zeroed, len(sequence(9000)), cutElsewhere, edited))
	damaged := []string{id(cutElsewhere), id(zeroed), id(cut)}

	b.Serve("--no-mount")
	rig.Eventually(t, "the start has checked them", func() bool { return len(b.Status().DamagedLogs["default"]) >= len(damaged) })
	equal(t, "status", b.Status().DamagedLogs, map[string][]string{"default": damaged})
	doctor, backup := b.Run("doctor"), b.Run("backup", "--logs", "backup.tar")
	equal(t, "statuses", [2]int{doctor.Status, backup.Status}, [2]int{1, 0})
	for _, text := range []string{b.Must("status"), doctor.Stdout, backup.Stderr} {
		holds(t, text, damaged...)
		lacks(t, text, id(whole), id(edited))
	}
	holds(t, b.Must("metrics"), `spillway_damaged_logs{project="default"} 3`)
	equal(t, "rows", strings.Count(b.Must("log", "list"), " damaged "), 3)
	equal(t, "JSON", strings.Count(b.Must("log", "list", "--json"), `"damaged":true`), 3)
	holds(t, rig.New(t).Must("restore", b.Path("work", "backup.tar")), "logs 1,")

	b.Must("project", "create", "team")
	guest := rig.JSON[api.Issued](b, "credential issue", "--project", "team")
	lacks(t, b.Post(guest.Token, "/v1/status", "{}").Body, "damaged_logs")
	rig.Check(t, os.WriteFile(zeroed, []byte(sequence(9000)), 0o600))
	b.Must("log", "delete", id(cut))
	b.Must("log", "delete", id(cutElsewhere))
	equal(t, "doctor, once they are mended or deleted", b.Run("doctor").Status, 0)
}

func TestDamagedLogInASpillDirIsRefusedUntilMended(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve("--no-mount")
	file := twoLogs(b, "chosen")[1]
	b.Shell("cp -p " + file + " whole")
	for _, mend := range []string{"cp -p whole ", "echo mine >"} {
		b.Shell(fmt.Sprintf("truncate -s 100 %s; touch -r whole %[1]s", file))
		for _, out := range []rig.Output{b.Run("log", "read", file), b.Run("log", "grep", "1", file)} {
			equal(t, "it fails, and prints", [2]any{out.Status != 0, out.Stdout}, [2]any{true, ""})
			holds(t, out.Stderr, "is damaged", file)
		}
		equal(t, "doctor", b.Run("doctor").Status, 1)
		b.Shell(mend + file)
		equal(t, "doctor after "+mend, b.Run("doctor").Status, 0)
		b.Must("log", "read", file)
	}
}

func TestBackupNamesALogWhoseFileIsMissing(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	b.Serve("--no-mount")
	file := twoLogs(b, "chosen")[0]
	equal(t, "with nothing missing", b.Run("backup", "--logs", "whole.tar"), rig.Output{})
	rig.Check(t, os.Remove(file))
	out := b.Run("backup", "--logs", "backup.tar")
	equal(t, "status", out.Status, 0)
	holds(t, out.Stderr, "files are missing: "+strings.TrimSuffix(filepath.Base(file), ".txt"))
}

func TestRunThatLostItsSideRecordIsNamedInTheDaemonsLog(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	file := rig.JSON[api.Result](b.With("SPILLWAY_NO_AUTOSTART=1"), "run", "--", "seq", "9000").StdoutArtifact
	folder := b.Data.Logs("default")
	run, cut := folder.Pending()[0].ID, time.Now().Add(-time.Hour).Unix()
	b.Shell(fmt.Sprintf("truncate -s 0 %s %s/*; touch -d @%d %[1]s %[2]s/*", file, folder.Path(".pending"), cut))
	b.Serve("--no-mount")
	rig.Eventually(t, "the run is named", func() bool { return strings.Contains(b.Read(b.Path("serve.log")), run) })
	equal(t, "runs, and files", [2]int{len(history(b)), len(folder.Names())}, [2]int{0, 1})
	b.Must("erase", "--subject", "anyone")
	equal(t, "files after an erasure", folder.Names(), nil)
}
