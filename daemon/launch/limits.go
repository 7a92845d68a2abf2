package launch

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

const unlimited = unix.RLIM_INFINITY

// vitalLimit is a resource limit under which the daemon would sooner or later die.
type vitalLimit struct {
	resource int
	name     string
	// least is the lowest limit that the daemon accepts, and leastText is the same for a message.
	least     uint64
	leastText string
	// usual is what a hard limit is raised to, where we may raise one.
	usual uint64
}

func vitalLimits() []vitalLimit {
	return []vitalLimit{
		// CPU time adds up over the daemon's life, so no amount is enough.
		{unix.RLIMIT_CPU, "CPU time (ulimit -t)", unlimited, "unlimited", unlimited},
		// Badger makes each value log 128 MiB long before it writes to it, and maps every file into memory.
		{unix.RLIMIT_FSIZE, "file size (ulimit -f)", 256 << 20, "256 MiB", unlimited},
		{unix.RLIMIT_AS, "virtual memory (ulimit -v)", 4 << 30, "4 GiB", unlimited},
		{unix.RLIMIT_DATA, "data size (ulimit -d)", 1 << 30, "1 GiB", unlimited},
		{unix.RLIMIT_NOFILE, "open files (ulimit -n)", 1024, "1,024", 512 << 10},
		// This counts all of the user's threads, and Go exits when it cannot make one.
		{unix.RLIMIT_NPROC, "processes (ulimit -u)", 512, "512", unlimited},
	}
}

// checkLimits refuses a hard limit of this process that would kill a daemon.
func checkLimits() error {
	for _, vital := range vitalLimits() {
		var limit syscall.Rlimit
		if syscall.Getrlimit(vital.resource, &limit) == nil && limit.Max < vital.least {
			return &ObstacleError{
				Problem: fmt.Sprintf("the hard limit on %s is too low for a daemon (lowest accepted: %s)", vital.name, vital.leastText),
				Fix:     "run `spillway doctor` once in a shell without that limit, or use a unit",
			}
		}
	}
	return nil
}

// mayRaiseHardLimits can be wrong in a user namespace, where the capability is of no use. So the daemon checks its limits again.
func mayRaiseHardLimits() bool {
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	return unix.Capget(&header, &sets[0]) == nil && sets[0].Effective&(1<<unix.CAP_SYS_RESOURCE) != 0
}

// resetLimits raises the hard limits if it may, and then each soft limit to its hard one.
func resetLimits() {
	for _, vital := range vitalLimits() {
		var limit syscall.Rlimit
		if syscall.Getrlimit(vital.resource, &limit) == nil && limit.Max < vital.usual && mayRaiseHardLimits() {
			_ = syscall.Setrlimit(vital.resource, &syscall.Rlimit{Cur: vital.usual, Max: vital.usual})
		}
	}
	// These two get Linux's defaults: an unlimited stack changes a program's memory layout, and nobody asked for core files.
	defaults := map[int]uint64{unix.RLIMIT_STACK: 8 << 20, unix.RLIMIT_CORE: 0}
	for resource := range unix.RLIMIT_RTTIME + 1 {
		var limit syscall.Rlimit
		if syscall.Getrlimit(resource, &limit) != nil {
			continue
		}
		soft := limit.Max
		if usual, ok := defaults[resource]; ok {
			soft = min(soft, usual)
		}
		if soft != limit.Cur {
			_ = syscall.Setrlimit(resource, &syscall.Rlimit{Cur: soft, Max: limit.Max})
		}
	}
}
