// Package systemd speaks to systemd for the daemon (readiness, the watchdog and socket
// activation), and finds the unit for a client. Its folder also holds the units and the packaging.
package systemd

import (
	"errors"
	"net"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
	"github.com/coreos/go-systemd/v22/daemon"
)

// Listener returns the socket that systemd passed us, or nil if it passed none.
func Listener() (*net.UnixListener, error) {
	listeners, err := activation.Listeners()
	if err != nil || len(listeners) == 0 {
		return nil, err
	}
	listener, ok := listeners[0].(*net.UnixListener)
	if !ok || len(listeners) > 1 {
		return nil, errors.New("the socket unit must have one ListenStream, with a path: Spillway does not listen on TCP")
	}
	return listener, nil
}

// Ready says that the store is open and the mounts are up. Outside a unit it does nothing, like Stopping and Alive.
func Ready() { notify(daemon.SdNotifyReady) }

// Stopping says that a clean shutdown has begun.
func Stopping() { notify(daemon.SdNotifyStopping) }

// Alive feeds the watchdog.
func Alive() { notify(daemon.SdNotifyWatchdog) }

// notify drops its error: systemd acts on the silence.
func notify(state string) { _, _ = daemon.SdNotify(false, state) }

// WatchdogPeriod is how often to call Alive, or 0 if no watchdog is set.
func WatchdogPeriod() time.Duration {
	limit, _ := daemon.SdWatchdogEnabled(false)
	return limit / 3
}
