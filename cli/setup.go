package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"spillway/cli/setup"
	"spillway/daemon/api"
	"spillway/daemon/home"
	"spillway/daemon/launch"
	"spillway/daemon/shim"
	"spillway/spill"
)

func setupCommand() *cli.Command {
	return &cli.Command{
		Name:      "setup",
		Usage:     "put Spillway in front of an agent's shell tool, by editing its harness's settings",
		ArgsUsage: "claude|opencode|gemini|codex",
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

func setupRequest(c *cli.Context) (r setup.Request, err error) {
	if err := wantArgs(c, 1, 1); err != nil {
		return r, err
	}
	r = setup.Request{Harness: setup.Harness(c.Args().First()), Remove: c.Bool("remove")}
	if !slices.Contains(setup.Harnesses(), r.Harness) {
		return r, fmt.Errorf("unknown harness %q: choose %s, or give any other `spillway mcp` as an MCP server", r.Harness, c.Command.ArgsUsage)
	}
	if c.Bool("here") {
		cwd, err := os.Getwd()
		if err != nil {
			return r, err
		}
		r.Repository = setup.Repository(cwd)
	}
	t, err := target(c)
	// Not an ephemeral daemon's folder, which would be gone tomorrow.
	t.Home, _, _ = place(c)
	binary, noBinary := setup.Binary()
	r.Binary, r.Flags, r.Folders = binary, chosenFlags(c, t), pointerFolders(t)
	if r.Remove { // nothing may stand in the way of that
		return r, nil
	}
	trial := shim.Request{Target: t, Spec: spill.Spec{Shell: "true", Output: spill.Output{Subject: subject(c)}}}
	return r, cmp.Or(err, trial.Check(), noBinary)
}

// chosenFlags pins what was chosen now, since a harness may not have the same variables.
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

func pointerFolders(t launch.Target) setup.Folders {
	project := cmp.Or(t.Project, api.DefaultProject)
	if unit, found := t.Unit(); found {
		t.Settings.Socket = unit.Socket // it may not have started yet
	}
	mounts, tempRoots := t.Home.PointerFolders(t.Settings, project)
	folders := setup.Folders{Logs: string(t.Home.Logs(project)), Mounts: mounts}
	for _, root := range tempRoots {
		folders.Temp = append(folders.Temp, filepath.Join(root, project))
	}
	// A harness may check a pointer both as it is and with its links followed. A stuck mount would hang a look at it.
	for _, mount := range mounts {
		if resolved := filepath.Join(home.Resolve(filepath.Dir(mount)), filepath.Base(mount)); resolved != mount {
			folders.Mounts = append(folders.Mounts, resolved)
		}
	}
	for _, dir := range append([]string{folders.Logs}, folders.Temp...) {
		if resolved := home.Resolve(dir); resolved != dir {
			folders.Temp = append(folders.Temp, resolved)
		}
	}
	return folders
}

func report(plan *setup.Plan, dryRun bool) []string {
	undo := "spillway setup " + string(plan.Harness) + " --remove"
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
		lines = append(lines, advice(plan)...)
	}
	switch {
	case dryRun || !plan.Changes():
	case !plan.Remove:
		lines = append(lines, fmt.Sprintf("Restart %s to use it. To undo: %s", plan.Harness, undo))
	case plan.Harness == setup.Claude || plan.Harness == setup.OpenCode:
		lines = append(lines, "Sessions that are running still call "+filepath.Dir(plan.Launcher())+", so that stays, and now only passes commands on.")
	}
	return lines
}

func advice(plan *setup.Plan) (lines []string) {
	switch {
	case plan.Harness == setup.Codex:
		lines = append(lines, "An MCP tool runs outside Codex's own shell rules and sandbox. Nothing was approved: Codex will ask before it runs a command this way.")
	case plan.Harness == setup.Claude && plan.Chain() != "":
		lines = append(lines, "Commands still go through your own prefix, "+plan.Chain()+".")
	}
	if plan.Repository != "" {
		lines = append(lines, "These lines name paths on this machine: keep them out of version control.")
	}
	return lines
}
