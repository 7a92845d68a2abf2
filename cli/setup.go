package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"spillway/cli/harness"
	"spillway/cli/harness/claude"
	"spillway/cli/harness/codex"
	"spillway/cli/harness/gemini"
	"spillway/cli/harness/opencode"
	"spillway/daemon/api"
	"spillway/daemon/home"
	"spillway/daemon/launch"
)

// harnesses lists all that setup knows. Help and error messages take their names from here.
func harnesses() []harness.Harness {
	return []harness.Harness{claude.New(), opencode.New(), gemini.New(), codex.New()}
}

// harnessNamed returns nil for an unknown name.
func harnessNamed(name string) harness.Harness {
	for _, h := range harnesses() {
		if h.Name() == name {
			return h
		}
	}
	return nil
}

func setupCommand() *cli.Command {
	var names []string
	for _, h := range harnesses() {
		names = append(names, h.Name())
	}
	return &cli.Command{
		Name:      "setup",
		Usage:     "put Spillway in front of an agent's shell tool, by editing its harness's settings",
		ArgsUsage: strings.Join(names, "|"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "here", Usage: "for this repository only"},
			&cli.BoolFlag{Name: "dry-run", Usage: "show the changes, and make none"},
			&cli.BoolFlag{Name: "remove", Usage: "take the changes back"},
		},
		Action: setUp,
	}
}

func setUp(c *cli.Context) error {
	request, err := setupRequest(c)
	if err != nil {
		return err
	}
	plan, err := request.Plan()
	if err == nil && !c.Bool("dry-run") {
		err = plan.Apply()
	}
	if err != nil {
		return err
	}
	if plan.Problem != nil {
		step := "add the lines above by hand"
		if plan.Remove {
			step = "take out the lines above by hand"
		}
		fmt.Print(plan.ByHand)
		return fmt.Errorf("left %s alone: %w; mend it and repeat this, or %s", plan.Path, plan.Problem, step)
	}
	for _, line := range report(plan, c.Bool("dry-run")) {
		fmt.Println(printable(line))
	}
	return nil
}

func setupRequest(c *cli.Context) (r harness.Request, err error) {
	if err := wantArgs(c, 1, 1); err != nil {
		return r, err
	}
	r = harness.Request{Harness: harnessNamed(c.Args().First()), Remove: c.Bool("remove")}
	if r.Harness == nil {
		return r, fmt.Errorf("unknown harness %q: choose %s, or give any other `spillway mcp` as an MCP server", c.Args().First(), c.Command.ArgsUsage)
	}
	if c.Bool("here") {
		cwd, err := os.Getwd()
		if err != nil {
			return r, err
		}
		r.Repository = harness.Repository(cwd)
	}
	t, targetErr := target(c)
	// The configured data directory, and not that of an ephemeral daemon, which would be gone tomorrow.
	t.Home, _, _ = place(c)
	r.Flags = chosenFlags(c, t)
	r.LogDir, r.LogPatterns = logFolders(t)
	r.Binary, err = harness.Binary()
	switch {
	case r.Remove: // removal must work however broken the configuration is
		return r, nil
	case targetErr != nil:
		return r, targetErr
	case err != nil:
		return r, err
	}
	return r, harness.Destination{Target: t, Subject: subject(c)}.Check()
}

// chosenFlags returns the daemon's settings as flags for the launcher, since a harness may not have the same variables.
func chosenFlags(c *cli.Context, t launch.Target) (flags []string) {
	add := func(name, value string) {
		if value != "" {
			flags = append(flags, "--"+name+"="+value)
		}
	}
	for _, name := range []string{"data-dir", "socket", "token-file"} {
		add(name, absolute(c.String(name)))
	}
	for _, m := range t.Settings.Mounts {
		add("mount", m.Project+"="+m.Dir)
	}
	if t.Settings.NoMount {
		add("no-mount", "true")
	}
	for _, name := range []string{"min-free", "project", "subject"} {
		add(name, c.String(name))
	}
	return flags
}

// logFolders returns where logs are written, and patterns for all the folders that a pointer can name.
func logFolders(t launch.Target) (logDir string, patterns []string) {
	project := cmp.Or(t.Project, api.DefaultProject)
	if unit, found := t.Unit(); found {
		t.Settings.Socket = unit.Socket // it may not have started yet
	}
	mounts, tempRoots := t.Home.PointerFolders(t.Settings, project)
	patterns = []string{string(t.Home.Logs(project))}
	for _, root := range tempRoots {
		patterns = append(patterns, filepath.Join(root, project))
	}
	// A harness may check a pointer both as it is and with its links followed, so both forms are listed.
	for _, dir := range patterns {
		if resolved := home.Resolve(dir); resolved != dir {
			patterns = append(patterns, resolved)
		}
	}
	for _, mount := range mounts {
		// Only the parent is resolved, since a look at a stuck mount would hang.
		if resolved := filepath.Join(home.Resolve(filepath.Dir(mount)), filepath.Base(mount)); resolved != mount {
			mounts = append(mounts, resolved)
		}
	}
	for _, mount := range mounts {
		patterns = append(patterns, mount+harness.MountLogs)
	}
	return patterns[0], patterns
}

func report(plan *harness.Plan, dryRun bool) []string {
	undo := "spillway setup " + plan.Harness.Name() + " --remove"
	if plan.Repository != "" {
		undo += " --here"
	}
	var lines []string
	switch {
	case !plan.Changes() && plan.Remove:
		return []string{"Nothing to remove from " + plan.Path + "."}
	case !plan.Changes():
		lines = []string{plan.Path + " is set up already."}
	case dryRun:
		lines = []string{"Would change " + plan.Path + ":"}
	default:
		lines = []string{"Changed " + plan.Path + ":"}
	}
	for _, line := range plan.Lines {
		lines = append(lines, "  "+line)
	}
	if !plan.Remove {
		lines = append(lines, plan.Advice...)
		if plan.Repository != "" {
			lines = append(lines, "These lines name paths on this machine: keep them out of version control.")
		}
	}
	switch {
	case dryRun || !plan.Changes():
	case !plan.Remove:
		lines = append(lines, fmt.Sprintf("Restart %s to use it. To undo: %s", plan.Harness.Name(), undo))
	case plan.KeepsLauncher():
		lines = append(lines, "Sessions that are running still call "+filepath.Dir(plan.Manifest.Launcher)+", so that stays, and now only passes commands on.")
	}
	return lines
}
