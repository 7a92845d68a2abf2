package systemd

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// serviceVariables are those that systemd.exec(5) sets for a service and that describe the service, not its user.
const serviceVariables = `NOTIFY_SOCKET WATCHDOG_PID WATCHDOG_USEC LISTEN_PID LISTEN_PIDFDID LISTEN_FDS LISTEN_FDNAMES FDSTORE
	INVOCATION_ID DEBUG_INVOCATION JOURNAL_STREAM LOG_NAMESPACE SYSTEMD_EXEC_PID MAINPID MAINPIDFDID MANAGERPID MANAGERPIDFDID PIDFILE
	MEMORY_PRESSURE_WATCH MEMORY_PRESSURE_WRITE TRIGGER_UNIT TRIGGER_PATH TRIGGER_TIMER_REALTIME_USEC TRIGGER_TIMER_MONOTONIC_USEC
	RUNTIME_DIRECTORY STATE_DIRECTORY CACHE_DIRECTORY LOGS_DIRECTORY CONFIGURATION_DIRECTORY CREDENTIALS_DIRECTORY`

// Strip removes from an environment what systemd meant for the service alone.
func Strip(environ []string) []string {
	names := strings.Fields(serviceVariables)
	return slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(names, name)
	})
}

// WithholdCapabilities keeps a unit's AmbientCapabilities from the processes that
// this goroutine starts until it calls release. The daemon itself keeps them.
func WithholdCapabilities() (release func(), err error) {
	// Capabilities belong to a thread, and a child gets those of the thread that forks.
	runtime.LockOSThread()
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err = unix.Capget(&header, &sets[0]); err == nil && sets[0].Inheritable|sets[1].Inheritable != 0 {
		// The kernel drops from the ambient set whatever is no longer inheritable.
		sets[0].Inheritable, sets[1].Inheritable = 0, 0
		err = unix.Capset(&header, &sets[0])
	}
	if err != nil {
		runtime.UnlockOSThread()
		return nil, fmt.Errorf("cannot keep the daemon's capabilities from a command: %w", err)
	}
	return runtime.UnlockOSThread, nil
}
