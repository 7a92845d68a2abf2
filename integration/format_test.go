package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

// TestFormat1OpensWhole reads a frozen data directory. It was written with the clock set to 2200, so nothing in it expires.
func TestFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	b := rig.New(t)
	rig.Check(t, os.CopyFS(string(b.Data), os.DirFS("testdata/format1")))
	b.With("SPILLWAY_TOKEN=the-owner").Serve("--mount", b.Path("default"), "--mount", "team="+b.Path("team"))
	b.Mount()
	id := func(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }
	equal(t, "damage", b.Status().Damage, nil)
	equal(t, "the mount", walk(t, b.Path("default")), map[string]string{
		b.Path("default/ann/state/plan"):              "second",
		b.Path("default/ann/state/plan~00000000"):     "",
		b.Path("default/a%2Fb/file", id(3)):           strings.Repeat("\xff\x00", 1000),
		b.Path("default/ann/log/stdout_fixture1.txt"): "one\nFAIL: two\n",
	})
	equal(t, "the other project", walk(t, b.Path("team")), map[string]string{b.Path("team/bob/file/notes.md"): "the team's"})
	holds(t, b.Must("log", "list", "--json"), `"command":"make test","cwd":"/src","started_at":"2200-01-02T03:04:11Z","duration":1,"running":false,"exit_code":2`)
	equal(t, "the log's checksum", b.Must("log", "grep", "FAIL", "last"), "2:FAIL: two\n")

	owner := caller{b, t, "the-owner"}
	create := fields{"id": id(1), "data_subject_id": "ann", "kind": "state", "name": "plan", "content": "Zmlyc3Q="}
	equal(t, "a retry of a create", owner.put(create).Replayed, true)
	update := fields{"expected_version": "60144ab7-47f7-4b76-929f-15602eb71228", "content": "c2Vjb25k"}
	equal(t, "a retry of an update", owner.put(create, update).Replayed, true)
	refused(t, owner.send("artifacts/put", create, fields{"id": id(4)}), 409, api.ArtifactConflict)

	team := decoded[api.Status](t, b.Post("the-agent", "/v1/status", "{}")).Project
	equal(t, "settings", fmt.Sprint(team.ProjectSettings, team.Artifacts, team.Logs), "{team 9} {{5000 60000 70 800} 10 1} {{2000 3000 40} 0 0}")
	refused(t, b.Post("the-revoked", "/v1/status", "{}"), 401, api.Unauthenticated)
	equal(t, "audit entries", len(rig.JSON[api.AuditPage](b, "audit").Entries), 8)
}
