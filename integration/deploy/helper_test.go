package deploy

import (
	"strings"
	"testing"
)

func TestDaemonMountsWithTheHelperOnItsStartersPath(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.sh(m.root, "mkdir /opt && mv /usr/bin/fusermount3 /opt")
		contains(t, m.sh(m.app, "spillway doctor"), "there is no fusermount3 (package fuse3) on the PATH /usr/")
		m.app.Must("stop")

		spill(m.app.With("PATH=/opt:/usr/bin"), "/tmp/spillway-1000")
		reply := m.sh(m.app, `env -i curl -sS --unix-socket `+m.app.Data.Socket()+` -H "Authorization: Bearer `+m.app.Token()+
			`" -d '{"command": "echo $PATH"}' http://localhost/v1/exec`)
		contains(t, reply, ":/usr/bin:")
		equal(t, "a command has the starter's folder: "+reply, strings.Contains(reply, "/opt"), false)
		m.app.Must("stop")
		m.wantMounts()
	})
}
