package integration

import (
	"os"
	"strings"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

// saveDatabase copies the tables that these tests change. goBack puts the copies in their place, as a failover to a standby that was behind would.
func saveDatabase(f *rig.Fleet) (goBack func()) {
	var restore strings.Builder
	for table := range strings.FieldsSeq("log_usage fleet runs logs hosts erasures") {
		f.Database.Exec("CREATE TABLE public." + table + " AS TABLE spillway." + table)
		restore.WriteString("DELETE FROM spillway." + table + "; INSERT INTO spillway." + table + " TABLE public." + table + ";")
	}
	return func() { f.Database.Exec(restore.String()) }
}

func TestFleetHostFollowsADatabaseThatWentBack(t *testing.T) {
	f, a, b := twoHosts(t)
	pointer := pointerIn(t, runPrivate(a.Box))
	a.Must("sync")
	goBack := saveDatabase(f)
	sinceBackup := spillSequence(t, a.Box)
	for range 3 {
		b.Must("erase", "--subject", "nobody")
	}
	a.Must("stop")
	b.Must("stop")
	goBack()
	f.Database.Exec("UPDATE spillway.hosts SET stopped = true") // or the receipt would wait for them

	b.Serve()
	equal(t, "hosts yet to confirm", erase(b.Box).UnconfirmedHosts, 1)
	a.Serve()
	_, err := os.Stat(pointer)
	equal(t, "the erased pointer, and its files", [2]any{os.IsNotExist(err), leftovers(a.Box)}, [2]any{true, ""})
	a.Must("sync")
	holds(t, b.Read(b.Path("serve.log")), "the database has gone back")
	equal(t, "what it had shipped since the backup", b.Read(seenFrom(b, sinceBackup)), sequence(9000))
}

func TestFleetHostShipsAgainWhatTheDatabaseLost(t *testing.T) {
	for name, afterwards := range map[string]func(rig.Host){
		"and nothing else happens":    func(rig.Host) {},
		"and the host restarts":       func(a rig.Host) { a.Crash(); a.Serve() },
		"and another run ships first": func(a rig.Host) { a.Must("run", "--", "true") },
	} {
		t.Run(name, func(t *testing.T) {
			f, a, b := twoHosts(t)
			// The build starts before a short command, and is shipped after it.
			build := rig.JSON[api.Result](a.Box, "run", "--wait", "0", "-c", "until [ -e go ]; do sleep .05; done; seq 9000")
			a.Must("run", "--", "true")
			a.Must("sync")
			goBack := saveDatabase(f)
			a.Shell("touch go")
			a.Must("job", "wait", build.JobID)
			a.Must("sync")
			holds(t, a.Must("metrics"), "spillway_database_rollbacks_total 0")
			goBack()
			afterwards(a)
			a.Must("sync")
			equal(t, "the build's log", b.Must("log", "read", build.JobID, "--tail", "1"), "9000\n")
			holds(t, a.Must("metrics"), "spillway_database_rollbacks_total 1")
		})
	}
}
