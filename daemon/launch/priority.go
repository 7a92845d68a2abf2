package launch

import (
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// resetPriority undoes nice, chrt, ionice, taskset and choom. What the kernel refuses stays as it is.
func resetPriority() {
	resetOOMScore()
	// Linux keeps the rest for each thread, and a new thread copies them from the one that made it.
	done := map[string]bool{}
	for more := true; more; {
		more = false
		threads, _ := os.ReadDir("/proc/self/task")
		for _, thread := range threads {
			if id, err := strconv.Atoi(thread.Name()); err == nil && !done[thread.Name()] {
				resetScheduling(id)
				resetIOPriority(id)
				resetAffinity(id)
				done[thread.Name()], more = true, true
			}
		}
	}
	runtime.SetDefaultGOMAXPROCS()
}

// resetToZero sets a value to 0. The kernel has a floor for an ordinary user, so
// if it refuses, this tries 1, 2 and so on, and stops short of the current value.
func resetToZero(current int, set func(int) error) {
	if current == 0 || set(0) == nil {
		return
	}
	for value := 1; value < current; value++ {
		if set(value) == nil {
			return
		}
	}
}

func resetOOMScore() {
	const path = "/proc/self/oom_score_adj"
	text, _ := os.ReadFile(path)
	current, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	resetToZero(current, func(score int) error { return os.WriteFile(path, []byte(strconv.Itoa(score)), 0) })
}

func resetScheduling(thread int) {
	// The system call answers with 20 less the nice value, so as never to be negative.
	priority, err := unix.Getpriority(unix.PRIO_PROCESS, thread)
	if err != nil {
		return
	}
	nice := 20 - priority
	if attr, err := unix.SchedGetAttr(thread, 0); err == nil && attr.Policy != unix.SCHED_NORMAL {
		_ = unix.SchedSetAttr(thread, &unix.SchedAttr{Policy: unix.SCHED_NORMAL, Nice: int32(nice)}, 0)
	}
	resetToZero(nice, func(nice int) error { return unix.Setpriority(unix.PRIO_PROCESS, thread, nice) })
}

// resetIOPriority chooses no class, with which the priority follows the nice value.
func resetIOPriority(thread int) {
	const whoProcess = 1 // IOPRIO_WHO_PROCESS
	if current, _, errno := unix.Syscall(unix.SYS_IOPRIO_GET, whoProcess, uintptr(thread), 0); errno == 0 && current != 0 {
		_, _, _ = unix.Syscall(unix.SYS_IOPRIO_SET, whoProcess, uintptr(thread), 0)
	}
}

// resetAffinity takes the CPUs of PID 1. To take all would include those that the machine keeps for special work.
func resetAffinity(thread int) {
	var usual, current unix.CPUSet
	if unix.SchedGetaffinity(1, &usual) == nil && unix.SchedGetaffinity(thread, &current) == nil && current != usual {
		_ = unix.SchedSetaffinity(thread, &usual)
	}
}
