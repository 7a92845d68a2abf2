package systemd

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	manager "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

// scopeTimeout is how long a manager that does not answer may hold up the daemon's start.
const scopeTimeout = time.Second

// EnterScope moves this process out of the unit in which it was started, into a scope of its own: under
// the system's manager for root, and otherwise under the user's. It does nothing where systemd does not run.
// An error says why the process stays in its unit.
func EnterScope(ctx context.Context) error {
	socket := "/run/systemd/private"
	if os.Geteuid() != 0 {
		socket = userRuntimeDir() + "/systemd/private"
	}
	if !exists(socket) {
		if os.Geteuid() != 0 && exists("/run/systemd/system") {
			return fmt.Errorf("this user has no systemd manager on %s: `loginctl enable-linger %d` keeps one running", socket, os.Geteuid())
		}
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, scopeTimeout)
	defer cancel()
	if err := checkNoSandbox(ctx, socket); err != nil {
		return err
	}
	conn, err := manager.NewConnection(func() (*dbus.Conn, error) { return dialManager(ctx, socket) })
	if err != nil {
		return fmt.Errorf("cannot reach systemd on %s: %w", socket, err)
	}
	defer conn.Close()

	// The name is random, because an earlier daemon's scope lasts as long as any command that it started.
	name := "spillway-daemon-" + strings.ToLower(rand.Text()[:8]) + ".scope"
	properties := []manager.Property{
		manager.PropDescription("Spillway, started on demand"),
		// 0 means the sender.
		manager.PropPids(0),
		{Name: "CollectMode", Value: dbus.MakeVariant("inactive-or-failed")},
	}
	// From version 253, systemd stops a scope when one of its processes runs out of memory. Earlier ones refuse the setting.
	spareUs := manager.Property{Name: "OOMPolicy", Value: dbus.MakeVariant("continue")}
	ended := make(chan string, 1)
	if _, err = conn.StartTransientUnitContext(ctx, name, "fail", append(properties, spareUs), ended); err != nil {
		_, err = conn.StartTransientUnitContext(ctx, name, "fail", properties, ended)
	}
	if err != nil {
		return fmt.Errorf("systemd did not start %s: %w", name, err)
	}
	select {
	case result := <-ended:
		if result != "done" {
			return fmt.Errorf("systemd's job to start %s ended as %q", name, result)
		}
		return nil
	case <-ctx.Done():
		return fmt.Errorf("systemd did not start %s within %v", name, scopeTimeout)
	}
}

// dialManager connects as systemctl does, to the manager's own socket, which needs no D-Bus daemon.
func dialManager(ctx context.Context, socket string) (*dbus.Conn, error) {
	conn, err := dbus.Dial("unix:path="+dbus.EscapeBusAddressValue(socket), dbus.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	if err := conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(os.Geteuid()))}); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
