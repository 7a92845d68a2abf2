package cli

import (
	"context"
	"maps"
	"os"
	"slices"

	"spillway/cli/harness"
)

// checkSetups checks each harness that is set up for the user or for this folder, as if it were started here.
func checkSetups(ctx context.Context) (findings []finding) {
	dir, err := os.Getwd()
	if err != nil {
		dir = "/" // the user's own setups can still be checked
	}
	all := harnesses()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		for _, setup := range harness.Setups(name, all[name], dir) {
			obstacles := setup.Check(ctx, version())
			if !slices.ContainsFunc(obstacles, func(o harness.Obstacle) bool { return !o.Minor }) {
				obstacles = append(obstacles, checkPinnedFlags(setup)...)
			}
			if len(obstacles) == 0 {
				findings = append(findings, finding{name, passed, "set up in " + setup.Path, ""})
			}
			for _, o := range setup.Relevant(obstacles) {
				result := failed
				if o.Minor {
					result = warned
				}
				findings = append(findings, finding{name, result, o.Problem, o.Fix})
			}
		}
	}
	return findings
}

// checkPinnedFlags checks that the flags which setup pinned still work, and that the settings still open the folders where pointers lead.
func checkPinnedFlags(s harness.Setup) []harness.Obstacle {
	if s.Manifest.Binary == "" { // there is no record of them
		return nil
	}
	d, err := parseDestination(s.Manifest.Flags)
	if err == nil {
		err = d.Check()
	}
	if err != nil {
		return []harness.Obstacle{{Problem: "the flags that setup pinned no longer work: " + err.Error(), Fix: "mend that, or repeat the setup with other flags"}}
	}
	r := harness.Request{Name: s.Name, Harness: s.Harness, Repository: s.Repository, Binary: s.Manifest.Binary, Flags: s.Manifest.Flags}
	r.LogDir, r.LogPatterns = d.LogFolders()
	if plan, err := r.Plan(); err == nil && plan.Changes() && len(plan.Lines) > 0 {
		return []harness.Obstacle{{Problem: s.Path + " is not as setup would write it now, starting with: " + plan.Lines[0], Fix: s.Repeat(), Minor: true}}
	}
	return nil
}
