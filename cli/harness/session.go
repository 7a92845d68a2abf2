package harness

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
)

// Session names the conversation that a call belongs to, given the harness's id for it.
// Without an id, the harness's process stands for the conversation.
func (c Call) Session(id string) string {
	if id == "" {
		id = parentProcess()
	}
	if len(id) > 64 || strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
		id = fmt.Sprintf("%.16x", sha256.Sum256([]byte(id)))
	}
	return c.Name + "-" + id
}

// parentProcess identifies the harness, which is our parent because a launcher execs us.
// Pids are reused, so it adds the start time: field 22 of the stat file, the 20th after the name.
func parentProcess() string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", os.Getppid()))
	if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) >= 20 {
		return fmt.Sprintf("%d-%s", os.Getppid(), fields[19])
	}
	return fmt.Sprint(os.Getppid())
}
