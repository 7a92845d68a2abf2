package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"spillway/cli/harness"
	"spillway/cli/harness/claude"
	"spillway/cli/harness/codex"
	"spillway/cli/harness/gemini"
	"spillway/cli/harness/opencode"
	"spillway/daemon/home"
)

// harnesses lists all that setup knows. Launchers on users' disks hold these names, so none may change.
func harnesses() map[string]harness.Harness {
	return map[string]harness.Harness{"claude": claude.New(), "codex": codex.New(), "gemini": gemini.New(), "opencode": opencode.New()}
}

func setupCommand() *cli.Command {
	return &cli.Command{
		Name:      "setup",
		Usage:     "put Spillway in front of an agent's shell tool, by editing its harness's settings",
		ArgsUsage: strings.Join(slices.Sorted(maps.Keys(harnesses())), "|"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "here", Usage: "for this repository only, or this folder if the harness looks no further"},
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
	for _, line := range append(report(plan, c.Bool("dry-run")), warnings(plan)...) {
		fmt.Println(printable(line))
	}
	return nil
}

// warnings say why a setup will not work for a harness that is started in this folder.
func warnings(plan *harness.Plan) (lines []string) {
	dir, err := os.Getwd()
	if err != nil || plan.Remove {
		return nil
	}
	for _, o := range plan.Obstacles(dir) {
		heading := "This will not work yet: "
		if o.Minor {
			heading = "Note: "
		}
		lines = append(lines, heading+o.Problem+".", "  fix: "+o.Fix)
	}
	return lines
}

func setupRequest(c *cli.Context) (r harness.Request, err error) {
	if err := wantArgs(c, 1, 1); err != nil {
		return r, err
	}
	name := c.Args().First()
	r = harness.Request{Name: name, Harness: harnesses()[name], Remove: c.Bool("remove"), Shell: os.Getenv("SHELL")}
	if r.Harness == nil {
		return r, fmt.Errorf("unknown harness %q: choose %s, or give any other `spillway mcp` as an MCP server", name, c.Command.ArgsUsage)
	}
	if c.Bool("here") {
		cwd, err := os.Getwd()
		if err != nil {
			return r, err
		}
		r.Repository = r.Here(cwd)
	}
	t, targetErr := target(c)
	// The configured data directory, and not that of an ephemeral daemon, which would be gone tomorrow.
	t.Home, _, _ = place(c)
	d := harness.Destination{Target: t, Subject: subject(c)}
	r.Flags = chosenFlags(c, t.Settings)
	r.LogDir, r.LogPatterns = d.LogFolders()
	r.Binary, err = harness.Binary()
	switch {
	case r.Remove: // removal must work however broken the configuration is
		return r, nil
	case targetErr != nil:
		return r, targetErr
	case err != nil:
		return r, err
	}
	return r, d.Check()
}

// chosenFlags returns the daemon's settings as flags for the launcher, since a harness may not have the same variables.
func chosenFlags(c *cli.Context, settings home.Settings) (flags []string) {
	add := func(name, value string) {
		if value != "" {
			flags = append(flags, "--"+name+"="+value)
		}
	}
	for _, name := range []string{"data-dir", "socket", "token-file"} {
		add(name, absolute(c.String(name)))
	}
	for _, m := range settings.Mounts {
		add("mount", m.Project+"="+m.Dir)
	}
	if settings.NoMount {
		add("no-mount", "true")
	}
	for _, name := range []string{"min-free", "project", "subject"} {
		add(name, c.String(name))
	}
	return flags
}

func report(plan *harness.Plan, dryRun bool) []string {
	undo := "spillway setup " + plan.Name + " --remove"
	if plan.Repository != "" {
		undo += " --here"
	}
	var lines []string
	switch {
	case !plan.Changes() && plan.Remove:
		return []string{"Nothing to remove from " + plan.Path + "."}
	case !plan.Changes() && plan.LauncherChanges:
		verb := "Rewrote"
		if dryRun {
			verb = "Would rewrite"
		}
		lines = []string{verb + " the launcher " + plan.Manifest.Launcher + ". " + plan.Path + " needs no change."}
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
		lines = append(lines, fmt.Sprintf("Restart %s to use it. To undo: %s", plan.Name, undo))
	case plan.KeepsLauncher():
		lines = append(lines, "Sessions that are running still call "+filepath.Dir(plan.Manifest.Launcher)+", so that stays, and now only passes commands on.")
	}
	return lines
}
