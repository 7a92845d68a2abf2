package cli

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"spillway/cli/harness"
	"spillway/daemon/home"
	"spillway/spill"
)

// checkSetups checks each harness that is set up for the user or for this folder, as if it were started here.
// checked is the data directory that the other checks looked at, and mount is its daemon's, if any.
func checkSetups(ctx context.Context, checked home.Dir, mount string) (findings []finding) {
	dir, err := os.Getwd()
	if err != nil {
		dir = "/" // the user's own setups can still be checked
	}
	all := harnesses()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		for _, setup := range harness.Setups(name, all[name], dir) {
			findings = append(findings, checkSetup(ctx, setup, checked, mount)...)
		}
	}
	return findings
}

func checkSetup(ctx context.Context, s harness.Setup, checked home.Dir, mount string) (findings []finding) {
	obstacles := s.Check(ctx, version())
	broken := slices.ContainsFunc(obstacles, func(o harness.Obstacle) bool { return !o.Minor })
	used := checked
	if hasRecord := s.Manifest.Binary != ""; hasRecord && !broken {
		if d, err := pinnedDestination(s); err != nil {
			obstacles = append(obstacles, harness.Obstacle{Problem: "the flags that setup pinned no longer work: " + err.Error(), Fix: "mend that, or repeat the setup with other flags"})
		} else {
			obstacles, used = append(obstacles, checkUpToDate(s, d, mount)...), d.Target.Home
		}
	}
	if len(obstacles) == 0 {
		findings = append(findings, finding{s.Name, passed, "set up in " + s.Path, ""})
	}
	for _, o := range s.Relevant(obstacles) {
		result := failed
		if o.Minor {
			result = warned
		}
		findings = append(findings, finding{s.Name, result, o.Problem, o.Fix})
	}
	if home.Resolve(string(used)) != home.Resolve(string(checked)) {
		detail := "uses another data directory than the checks above; for its daemon, run `spillway doctor --data-dir " + spill.Quote(string(used)) + "`"
		findings = append(findings, finding{s.Name, passed, detail, ""})
	}
	return findings
}

// pinnedDestination returns where a setup's flags send logs, and an error if none could be saved there.
func pinnedDestination(s harness.Setup) (harness.Destination, error) {
	d, err := parseDestination(s.Manifest.Flags)
	if err != nil {
		return d, err
	}
	if dataDir := checkDataDir(d.Target); dataDir.Result == failed {
		return d, errors.New(dataDir.Detail)
	}
	return d, d.Check()
}

// checkUpToDate checks that the settings still hold what setup wrote, and open the mount into which pointers now lead.
func checkUpToDate(s harness.Setup, d harness.Destination, mount string) []harness.Obstacle {
	r := harness.Request{Name: s.Name, Harness: s.Harness, Repository: s.Repository, Binary: s.Manifest.Binary, Flags: s.Manifest.Flags, Shell: s.Manifest.Original}
	r.LogDir, r.LogPatterns = d.LogFolders()
	if slices.Contains(s.Manifest.LogPatterns, r.LogDir) {
		// The plan keeps the recorded folders. Any others come from our own environment, which need not be the harness's.
		r.LogPatterns = slices.DeleteFunc(r.LogPatterns, func(pattern string) bool { return mount == "" || !home.Within(pattern, mount) })
	}
	if plan, err := r.Plan(); err == nil && plan.Changes() && len(plan.Lines) > 0 {
		return []harness.Obstacle{{Problem: s.Path + " is not as setup would write it now, starting with: " + plan.Lines[0], Fix: s.Repeat(), Minor: true}}
	}
	return nil
}
