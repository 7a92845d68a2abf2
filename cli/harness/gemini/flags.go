package gemini

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// policyFlags are the paths given to Gemini CLI's --policy and --admin-policy. They replace those in the settings.
type policyFlags struct{ user, admin []string }

// callersPolicyFlags reads the command line of the Gemini CLI that ran this hook, which is told of its flags in no other way.
func callersPolicyFlags() policyFlags {
	// Between us are the launcher and a shell.
	const furthest = 4
	pid := os.Getppid()
	for range furthest {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		args := strings.Split(string(line), "\x00")
		if slices.ContainsFunc(args, func(arg string) bool { return strings.TrimSuffix(filepath.Base(arg), ".js") == "gemini" }) {
			return policyFlags{flagValues(args, "--policy"), flagValues(args, "--admin-policy")}
		}
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		var state string
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &pid); err != nil {
			break
		}
	}
	return policyFlags{}
}

// flagValues returns the values of a flag that may be repeated, and may list several with commas.
func flagValues(args []string, flag string) (values []string) {
	for i, arg := range args {
		list, given := strings.CutPrefix(arg, flag+"=")
		if arg == flag && i+1 < len(args) {
			list, given = args[i+1], true
		}
		if given {
			for value := range strings.SplitSeq(list, ",") {
				values = append(values, strings.TrimSpace(value))
			}
		}
	}
	return values
}
