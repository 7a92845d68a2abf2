package integration

import (
	"crypto/rand"
	"os"
	"strings"
	"syscall"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

// saveDatabase copies the tables that these tests change. goBack puts the copies in their place, as a failover to a standby that was behind would.
func saveDatabase(f *rig.Fleet) (goBack func()) {
	var restore strings.Builder
	copies := "saved_" + rand.Text()
	f.Database.Exec("CREATE SCHEMA " + copies)
	for table := range strings.FieldsSeq("log_usage fleet runs logs hosts erasures") {
		f.Database.Exec("CREATE TABLE " + copies + "." + table + " AS TABLE spillway." + table)
		restore.WriteString("DELETE FROM spillway." + table + "; INSERT INTO spillway." + table + " TABLE " + copies + "." + table + ";")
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

func TestFleetHostThatSleptThroughARollbackHearsOfTheNextRemoval(t *testing.T) {
	f, a, b := twoHosts(t)
	pointer, issued := pointerIn(t, runPrivate(a.Box)), rig.JSON[api.Issued](b.Box, "credential issue")
	a.Must("sync")
	goBack := saveDatabase(f)
	for range 2 { // as many changes as will follow the rollback
		b.Must("erase", "--subject", "nobody")
	}
	tokenGets := func() int { return a.Post(issued.Token, string(api.ListArtifacts), "{}").Status }
	equal(t, "what the token gets", tokenGets(), 200)
	pid := a.Status().PID
	b.Must("stop")
	rig.Check(t, syscall.Kill(pid, syscall.SIGSTOP))
	goBack()
	f.Database.Exec("UPDATE spillway.hosts SET stopped = true") // or the receipt would wait for them
	b.Serve()
	b.Must("credential", "revoke", issued.ID)
	erase(b.Box)
	rig.Check(t, syscall.Kill(pid, syscall.SIGCONT))
	rig.Eventually(t, "the log is gone, and the token refused", func() bool { return a.Run("log", "read", pointer).Status != 0 && tokenGets() == 401 })
}

func TestFleetHostShipsAgainAfterTheWrongBackupAndThenTheRightOne(t *testing.T) {
	f, a, b := twoHosts(t)
	shipRuns := func(count int) {
		for range count {
			a.Must("run", "--", "true")
			a.Must("sync")
		}
	}
	shipRuns(1)
	tooOld := saveDatabase(f)
	shipRuns(5)
	right := saveDatabase(f)
	latest := spillSequence(t, a.Box)
	a.Must("sync")
	for _, goBack := range []func(){tooOld, right} {
		goBack()
		a.Must("sync")
		equal(t, "the log from after both", b.Must("log", "read", latest, "--tail", "1"), "9000\n")
	}
}

func TestFleetHostNoticesALostErasureAfterLaterChanges(t *testing.T) {
	t.Parallel()
	f := rig.NewFleet(t)
	a := f.Host("a")
	goBack := saveDatabase(f)
	erase(a.Box)
	a.Must("stop")
	goBack()
	f.Host("b").Must("project", "create", "team")
	for _, rollbacks := range []string{"1", "0"} {
		a.Serve()
		holds(t, a.Must("metrics"), "spillway_database_rollbacks_total "+rollbacks)
		a.Must("stop")
	}
}
