package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// grace is the time between asking processes to end and killing them.
	grace     = time.Second
	treePoll  = 20 * time.Millisecond
	killTries = 50
)

// DaemonCommand starts the command line of a daemon that was started on demand.
// It may be a command's descendant, but it serves everyone, so stopping the command spares it.
const DaemonCommand = "spillway serve --on-demand"

type process struct {
	pid, parent, group, session int
	// started is in clock ticks since the boot.
	started uint64
}

// runs reports whether a process's command line starts with a text.
func (p process) runs(command string) bool {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.pid))
	return strings.HasPrefix(strings.ReplaceAll(string(line), "\x00", " "), command)
}

// takesDefault reports whether a process neither catches nor ignores a signal.
func (p process) takesDefault(sig syscall.Signal) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
	for line := range strings.Lines(string(status)) {
		if name, set, _ := strings.Cut(strings.TrimSpace(line), ":\t"); name == "SigIgn" || name == "SigCgt" {
			if bits, _ := strconv.ParseUint(set, 16, 64); bits&(1<<(sig-1)) != 0 {
				return false
			}
		}
	}
	return true
}

// processes lists the living: a zombie needs no signal.
func processes() (all []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// The name before the last ")" may hold anything.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		const state, parent, group, session, started = 0, 1, 2, 3, 19
		if len(fields) <= started || fields[state] == "Z" {
			continue
		}
		p := process{pid: pid}
		p.parent, _ = strconv.Atoi(fields[parent])
		p.group, _ = strconv.Atoi(fields[group])
		p.session, _ = strconv.Atoi(fields[session])
		p.started, _ = strconv.ParseUint(fields[started], 10, 64)
		all = append(all, p)
	}
	return all
}

// descendants returns the processes that isRoot picks, and their descendants.
func descendants(isRoot func(process) bool) (found []process) {
	children := map[int][]process{}
	var queue []process
	for _, p := range processes() {
		if isRoot(p) {
			queue = append(queue, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if p := queue[0]; !p.runs(DaemonCommand) {
			found = append(found, p)
			queue = append(queue, children[p.pid]...)
		}
	}
	return found
}

// stopTree signals the processes that isRoot picks and their descendants, and kills whoever is left after the grace.
func stopTree(first syscall.Signal, isRoot func(process) bool) {
	// Whoever was seen once stays a root, since the death of its parent may hide it.
	seen := map[int]bool{}
	signal := func(signals ...syscall.Signal) bool {
		found := descendants(func(p process) bool { return seen[p.pid] || isRoot(p) })
		clear(seen)
		for _, p := range found {
			seen[p.pid] = true
			for _, sig := range signals {
				_ = syscall.Kill(p.pid, sig)
			}
		}
		return len(found) > 0
	}
	left := signal(first, syscall.SIGCONT)
	for deadline := time.Now().Add(grace); left && time.Now().Before(deadline); left = signal() {
		time.Sleep(treePoll)
	}
	for try := 0; left && try < killTries; try++ {
		left = signal(syscall.SIGKILL)
		time.Sleep(treePoll)
	}
}
