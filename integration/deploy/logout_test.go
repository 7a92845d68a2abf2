package deploy

import (
	"testing"

	"spillway/integration/rig"
)

// An ordinary user may not make the runtime folder again, and mounts through fusermount3.
func TestOrdinaryUsersDaemonMovesAtLogout(t *testing.T) {
	onMachine(t, func(m *machine) {
		const runtime = "/run/user/1000"
		logIn := func() {
			m.sh(m.root, "mkdir -p "+runtime+" && mount -t tmpfs -o mode=700,uid=1000,gid=1000 tmpfs "+runtime)
		}
		logIn()
		session := m.app.With("XDG_RUNTIME_DIR=" + runtime)
		before := spill(session, runtime)

		m.sh(m.root, "umount --lazy "+runtime+" && rmdir "+runtime)
		meanwhile := spill(session, "/tmp/spillway-1000")

		logIn()
		rig.Eventually(t, "the first pointer opens again", func() bool { return holdsFlood(session, before) })
		spill(session, runtime)
		wantFlood(session, meanwhile)
		session.Must("stop")
		m.wantMounts()
	})
}
