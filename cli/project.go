package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"spillway/daemon/api"
	"spillway/daemon/client"
)

func projectCommand() *cli.Command {
	flags := func() []cli.Flag {
		return []cli.Flag{
			&cli.Int64Flag{Name: "retention-days", Aliases: []string{"days"}, Usage: "keep nothing longer than `N` days", DefaultText: "no retention"},
			jsonFlag(),
		}
	}
	return &cli.Command{
		Name:  "project",
		Usage: "keep clients apart, each project with its own limits and credentials",
		Subcommands: []*cli.Command{
			{Name: "create", Usage: "create a project", ArgsUsage: "NAME", Flags: flags(), Action: withClient(createProject)},
			{Name: "list", Usage: "list projects", Flags: []cli.Flag{jsonFlag()}, Action: withClient(listProjects)},
			{
				Name: "retention", Usage: "print or set a project's retention; 0 days is none", ArgsUsage: "[NAME] [DAYS]",
				Flags: flags(), Action: withClient(projectRetention),
			},
		},
	}
}

func retentionText(p api.Project) string {
	if p.RetentionDays == 0 {
		return "none"
	}
	return fmt.Sprintf("%d days", p.RetentionDays)
}

func createProject(c *cli.Context, daemon *client.Client) error {
	if err := wantArgs(c, 1, 1); err != nil {
		return err
	}
	p, err := client.Call(c.Context, daemon, api.CreateProject, api.ProjectSettings{Name: c.Args().First(), RetentionDays: c.Int64("retention-days")})
	if err != nil {
		return err
	}
	return show(c, p, "created project %[1]s; next: `spillway credential issue --project %[1]s`", p.Name)
}

func listProjects(c *cli.Context, daemon *client.Client) error {
	reply, err := client.Call(c.Context, daemon, api.ListProjects, api.Empty{})
	if err != nil {
		return err
	}
	return list(c, "projects", reply.Projects, "NAME RETENTION ARTIFACTS LOGS", func(p api.Project) []string {
		return []string{
			p.Name, retentionText(p),
			fmt.Sprintf("%d (%s)", p.Artifacts.UsedObjects, bytesText(p.Artifacts.UsedBytes)),
			fmt.Sprintf("%d (%s)", p.Logs.UsedLogs, bytesText(p.Logs.UsedBytes)),
		}
	})
}

func projectRetention(c *cli.Context, daemon *client.Client) error {
	if err := wantArgs(c, 0, 2); err != nil {
		return err
	}
	settings := api.ProjectSettings{Name: cmp.Or(c.String("project"), api.DefaultProject), RetentionDays: c.Int64("retention-days")}
	setting := c.IsSet("retention-days")
	// A project's name starts with a letter, so the two cannot be confused.
	for i, arg := range c.Args().Slice() {
		if days, err := strconv.ParseInt(strings.TrimSuffix(arg, "d"), 10, 64); err == nil {
			settings.RetentionDays, setting = days, true
		} else if i == 0 {
			settings.Name = arg
		} else {
			return fmt.Errorf("DAYS must be a whole number, not %q", arg)
		}
	}
	if setting {
		if _, err := client.Call(c.Context, daemon, api.SetRetention, settings); err != nil {
			return err
		}
	}
	reply, err := client.Call(c.Context, daemon, api.ListProjects, api.Empty{})
	for _, p := range reply.Projects {
		if p.Name == settings.Name {
			return show(c, p, "%s: retention %s", p.Name, retentionText(p))
		}
	}
	return cmp.Or(err, fmt.Errorf("no project %q: see `spillway project list`", settings.Name))
}
