package integration

import (
	"os"
	"strings"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

func TestRestoreBringsEverythingBack(t *testing.T) {
	c := newCaller(t)
	c.Mount()
	c.Must("project", "create", "team", "--retention-days", "9")
	c.Must("log", "limits", "--max-age-hours", "5")
	team := c.as("--project", "team")
	create, deleted := newArtifact(), newArtifact()
	update := fields{"expected_version": team.put(create).Version, "content": "BA=="}
	team.put(create, update)
	c.Must("artifact", "delete", c.put(deleted).ID)
	c.put(newArtifact(), sized(200000))
	spillSequence(t, c.Box)
	state := func(b *rig.Box) string {
		return strings.ReplaceAll(b.Shell(`for p in default team; do export SPILLWAY_PROJECT=$p
			for what in artifact credential project log; do spillway $what list --json; done
			spillway audit --json | tr '{' '\n' | grep -E '"(artifact|project|log)\.'| tr -d ',]}'; done; spillway log grep 8999 --project default`).Stdout, b.Dir+"/run", "")
	}
	before := state(c.Box)
	holds(t, before, "artifact.delete", "8999:8999", `"retention_days":9`)

	fresh := rig.New(t)
	holds(t, fresh.Pipe(strings.NewReader(c.Must("backup", "--logs")), "restore").Stdout, "artifacts 2, logs 1")
	equal(t, "state", state(fresh), before)
	team.Box, c.Box, c.token = fresh, fresh, fresh.Token()
	equal(t, "an old token retries an old update", team.put(create, update).Replayed, true)
	refused(t, c.send("artifacts/put", deleted), 409, api.ArtifactConflict)
	holds(t, fresh.Pipe(strings.NewReader(fresh.Must("backup")), "restore").Stderr, "not empty")
}

func TestBackupFileIsPrivateAndLeavesLogsOut(t *testing.T) {
	c := newCaller(t)
	c.put(newArtifact())
	spillSequence(t, c.Box)
	equal(t, "modes", c.Shell("umask 022; spillway backup named; spillway backup >redirected; stat -c %a named redirected").Stdout, "600\n600\n")
	holds(t, rig.New(t).Must("restore", c.Path("work", "named")), "artifacts 1, logs 0")
	holds(t, c.Run("backup", "no/such/folder").Stderr, "no such file")
}

func TestBadBackupLeavesNoHalfStore(t *testing.T) {
	c := newCaller(t)
	c.put(newArtifact(), sized(100000))
	whole := c.Must("backup")
	middle := len(whole) / 2
	fresh := rig.New(t)
	for cause, backup := range map[string]string{
		"cut off":               whole[:middle],
		"is cut off":            whole[:len(whole)-2048],
		"checksum":              whole[:middle] + "x" + whole[middle+1:],
		"not a Spillway backup": "",
	} {
		out := fresh.Pipe(strings.NewReader(backup), "restore")
		equal(t, cause, out.Status, 1)
		holds(t, out.Stderr, cause)
		_, err := os.Stat(string(fresh.Data))
		equal(t, "nothing is left", os.IsNotExist(err), true)
	}
}
