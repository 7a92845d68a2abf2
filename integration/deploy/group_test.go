package deploy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spillway/daemon/api"
	"spillway/integration/rig"
)

const guestTemp = "/tmp/spillway-1001"

func (m *machine) allowSharedMounts() { m.write("/etc/fuse.conf", "user_allow_other\n") }

// invite gives a user nothing but the socket of app's daemon, and a new token.
func (m *machine) invite(b *rig.Box, flags ...string) *rig.Box {
	m.t.Helper()
	token := rig.JSON[api.Issued](m.app, "credential issue", flags...).Token
	return b.With("SPILLWAY_SOCKET="+m.app.Status().Socket, "SPILLWAY_TOKEN="+token)
}

// localCopies counts the logs that the guest holds outside the store.
func (m *machine) localCopies() string {
	return m.sh(m.root, "find "+guestTemp+" -type f -name '*.txt' | wc -l")
}

func (m *machine) wantShared(mount string) {
	m.t.Helper()
	guest := m.invite(m.guest, "--exec")
	pointer := spill(guest, mount)
	equal(m.t, "who runs the command", guest.Must("run", "--", "id", "-un"), "guest\n")
	equal(m.t, "the stored log", logs(m.app)[0].Path, pointer)
	equal(m.t, "local copies", m.localCopies(), "0")
	equal(m.t, "doctor's status", guest.Run("doctor").Status, 0)
	contains(m.t, guest.Run("stop").Stderr, "only the daemon's owner")
	wantDenied(guest, "ls", string(m.app.Data))

	stranger := m.invite(m.stranger)
	wantDenied(stranger, "cat", pointer)
	wantDenied(stranger, "ls", mount)
	wantDenied(stranger, "spillway", "log", "list")
}

func TestGroupSharesSocketAndMount(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.allowSharedMounts()
		m.app.Serve("--group", "agents")
		mount := m.app.Mount()
		m.wantShared(mount)

		// The daemon that comes back on demand shares as the dead one did.
		pointer := spill(m.app, mount)
		m.app.Crash()
		m.app.Must("run", "--", "true")
		wantFlood(m.guest, pointer)
		m.wantMounts(mount)

		m.app.Must("stop")
		m.app.Serve("--group", "app")
		wantDenied(m.guest, "cat", pointer)
		equal(t, "what the old group still has", m.sh(m.root, "find /tmp/spillway-1000-shared -name fs -prune -o -group agents -print"), "")
	})
}

func TestGroupUnderTheSystemUnit(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.allowSharedMounts()
		u := systemUnit(m)
		u.write(u.environmentFile, "SPILLWAY_GROUP=agents\n")
		u.ctl("enable --now", "service")
		m.wantShared(u.mount)

		guest := m.invite(m.guest)
		m.app.Crash()
		pointer := spill(guest, u.mount) // while it restarts

		u.write(u.environmentFile, "")
		u.ctl("restart", "service")
		wantDenied(guest, "cat", pointer)
		wantDenied(guest, "spillway", "log", "list")
	})
}

func TestGuestLogGoesToItsProject(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.allowSharedMounts()
		m.app.Must("project", "create", "team")
		m.app.Must("stop")
		m.sh(m.root, "install -d -o app /srv/shared")
		m.app.Serve("--group", "2000", "--socket", "/srv/shared/in/spillway.sock", "--mount", "team=/srv/shared/in/team")
		guest := m.invite(m.guest, "--project", "team")

		spill(guest, "/srv/shared/in/team/ada/log", "--subject", "ada")
		secret := "ghp_" + strings.Repeat("a1B2c3", 6)
		failed := rig.JSON[api.Result](guest.With("SECRET="+secret), "run", "-c", flood+"; echo $SECRET; exit 3")
		equal(t, "the secret is stored", strings.Contains(m.sh(guest, "cat "+failed.StdoutArtifact), secret), false)
		stored := logs(m.app, "--project", "team")
		equal(t, "the project's logs", len(stored), 2)
		equal(t, "the outcome", stored[0].Outcome(), "exit 3")
		equal(t, "the masks", stored[0].Masked, 1)
		equal(t, "the default project's logs", len(logs(m.app)), 0)

		// A token that may not write still has its output.
		spill(m.invite(m.guest, "--project", "team", "--access", "read_only"), guestTemp)
		equal(t, "the project's logs", len(logs(guest)), 2)
	})
}

func TestGuestJobKeepsItsPointer(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.allowSharedMounts()
		m.app.Serve("--group", "agents")
		guest := m.invite(m.guest)
		job := rig.JSON[api.Result](guest, "run", "--until", "^10000$", "--merge", "--subject", "ada", "-c", pausing)
		equal(t, "the live log", m.sh(guest, "head -1 "+job.StdoutArtifact), "1")
		equal(t, "the job is listed", rig.JSON[api.JobList](guest, "job list").Jobs[0].ID, job.JobID)
		contains(t, m.app.Must("job", "wait", job.JobID, "--until", "^10000$", "--session", "other"), "10000\n")
		contains(t, m.app.Run("job", "signal", job.JobID, "INT").Stderr, "another user")

		resume(guest)
		rig.Eventually(t, "the log has moved to the store", func() bool { return m.localCopies() == "0" })
		wantFlood(guest, rig.JSON[api.Result](guest, "job wait", job.JobID).StdoutArtifact)
		wantFlood(guest, job.StdoutArtifact)

		m.app.Must("erase", "--subject", "ada", "--reason", "test")
		equal(t, "the pointer opens after an erasure", guest.Finish(guest.Program("cat", job.StdoutArtifact)).Status, 1)
	})
}

func TestGuestCatchesUpAfterAnOutage(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.allowSharedMounts()
		m.guest.Must("log", "list") // it has a daemon of its own too, which must not take the shared socket
		m.guest.Must("stop")
		m.sh(m.root, "install -d -m 777 /srv/shared")
		flags := []string{"--group", "agents", "--socket", "/srv/shared/spillway.sock"}
		m.app.Serve(flags...)
		m.app.Must("project", "create", "team")
		guest, other := m.invite(m.guest), m.invite(m.guest, "--project", "team")

		m.app.Must("stop")
		early := spill(guest, guestTemp)
		m.app.Serve(flags...)
		spill(other, guestTemp)
		equal(t, "the other token's logs", len(logs(other)), 1)

		spill(guest, "/srv/shared/fs")
		equal(t, "the logs", len(logs(guest)), 2)
		wantFlood(guest, early)
		target, err := os.Readlink(early)
		rig.Check(t, err)
		equal(t, "where the early pointer leads", target, "/srv/shared/fs/local/log/"+filepath.Base(early))
	})
}

// This is a container that is given the socket alone.
func TestGuestWithNoMount(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.app.Serve("--group", "agents") // with no user_allow_other
		contains(t, m.app.Status().MountError, "user_allow_other")
		guest := m.invite(m.guest)
		pointer := spill(guest, guestTemp)
		contains(t, guest.Must("log", "grep", "^12345$", pointer), "12345")
		wantFlood(m.app, logs(m.app)[0].Path)
		wantDenied(m.stranger, "cat", pointer)
	})
}

// A container is at heart a mount namespace, whose volumes follow the host's mounts only if they are slaves.
func TestMountReachesAContainer(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.allowSharedMounts()
		u := systemUnit(m)
		u.write(u.environmentFile, "SPILLWAY_GROUP=agents\n")
		u.ctl("enable --now", "service")
		root := m.invite(m.root)
		container := root.Program("unshare", "--mount", "--pid", "--fork", "--mount-proc", "--propagation", "slave", "bash", "-ec", `
			mount --rbind /run/spillway/app /srv
			mount -t tmpfs run /run; mount -t tmpfs tmp /tmp; mount -t tmpfs home /home
			mkdir -p /run/spillway/app; mount --rbind /srv /run/spillway/app
			touch /var/tmp/paused; until [ -e /var/tmp/resumed ]; do sleep 0.02; done
			exec setpriv --reuid 4242 --regid 4242 --groups 2000 bash -ec '
				pointer=$(spillway run -- `+flood+` | sed -n "s/^Full output saved to: //p")
				`+flood+` | cmp - "$pointer"; echo "$pointer"'`)
		var output strings.Builder
		container.Stdout, container.Stderr = &output, &output
		rig.Check(t, container.Start())
		root.Work = "/var/tmp"
		awaitPause(root)
		u.ctl("restart", "service")
		resume(root)
		if err := container.Wait(); err != nil {
			t.Fatalf("%v: %s", err, &output)
		}
		contains(t, output.String(), u.mount+"/local/log/")
	})
}

// This is a pod with no FUSE, whose containers share a user and a volume, but no processes.
func TestSidecarWithNoFUSE(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.sh(m.root, "rm /dev/fuse; install -d -m 777 /srv/volume")
		settings := []string{"SPILLWAY_DATA_DIR=/srv/volume/data", "SPILLWAY_SOCKET=/srv/volume/spillway.sock", "SPILLWAY_NO_AUTOSTART=1"}
		sidecar := m.app.With(settings...)
		sidecar.Serve()
		const agent = "unshare --mount --pid --fork --mount-proc setpriv --reuid app --regid app --clear-groups spillway "
		preview := m.sh(m.root.With(settings...), agent+"run -- "+flood)
		stored := logs(sidecar)[0].Path
		contains(t, preview, "Full output saved to: "+stored+"\n")
		wantFlood(sidecar, stored)
	})
}

func TestGroupThatCannotWork(t *testing.T) {
	onMachine(t, func(m *machine) {
		contains(t, m.app.Run("serve", "--group", "nonesuch").Stderr, `there is no group "nonesuch"`)
		contains(t, m.stranger.Run("serve", "--group", "agents").Stderr, "must be a member")
		m.app.Serve("--group", "agents", "--socket", "/home/app/spillway.sock", "--no-mount")
		contains(t, m.app.Read(m.app.Path("serve.log")), `the group cannot enter a folder on the way" group=agents folder=/home/app `)
	})
}
