package systemd

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"time"
)

// scopeTimeout is how long a manager that does not answer may hold up the daemon's start.
const scopeTimeout = time.Second

// EnterScope moves this process out of the unit in which it was started, into a scope of its own: under
// the system's manager for root, and otherwise under the user's. It does nothing where that manager does not run.
func EnterScope() error {
	socket := "/run/systemd/private"
	if os.Geteuid() != 0 {
		socket = userRuntimeDir() + "/systemd/private"
	}
	if !exists(socket) {
		return nil
	}
	m, err := dialManager(socket, time.Now().Add(scopeTimeout))
	if err != nil {
		return fmt.Errorf("cannot reach systemd on %s: %w", socket, err)
	}
	defer m.Close()

	// The name is random, because an earlier daemon's scope lasts as long as any command that it started.
	name := "spillway-daemon-" + strings.ToLower(rand.Text()[:8]) + ".scope"
	// From version 253, systemd stops a scope when one of its processes runs out of memory. Earlier ones refuse the setting against that.
	if err = m.startScope(name, true); err != nil {
		err = m.startScope(name, false)
	}
	if err == nil {
		err = m.awaitJob(name)
	}
	if err != nil {
		return fmt.Errorf("systemd did not start %s: %w", name, err)
	}
	return nil
}

// startScope asks for a scope with this process in it: see StartTransientUnit in org.freedesktop.systemd1(5).
func (m *manager) startScope(name string, outliveOOM bool) error {
	var e encoder
	property := func(name, kind string) {
		e.align(8)
		e.text(name)
		e.signature(kind)
	}
	setting := func(name, value string) {
		property(name, "s")
		e.text(value)
	}
	e.text(name)
	e.text("fail") // the job's mode
	e.array(8, func() {
		setting("Description", "Spillway, started on demand")
		setting("CollectMode", "inactive-or-failed")
		if outliveOOM {
			setting("OOMPolicy", "continue")
		}
		// 0 means the sender. Our own pid would name another process if we are in a PID namespace.
		property("PIDs", "au")
		e.array(4, func() { e.number(0) })
	})
	e.array(8, func() {}) // no auxiliary units
	return m.call("StartTransientUnit", "ssa(sv)a(sa(sv))", e.bytes)
}

// awaitJob waits for the signal that a unit's job has ended, which systemd sends to all on its own socket. Its last argument is the result.
func (m *manager) awaitJob(unit string) error {
	for {
		got, err := m.read()
		if err != nil {
			return err
		}
		if got.kind != signal || !bytes.Contains(got.fields, []byte("JobRemoved")) || !bytes.Contains(got.body, []byte(unit)) {
			continue
		}
		if result := got.lastText(); result != "done" {
			return fmt.Errorf("its job ended as %q", result)
		}
		return nil
	}
}
