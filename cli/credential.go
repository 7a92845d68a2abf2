package cli

import (
	"strconv"

	"github.com/urfave/cli/v2"

	"spillway/daemon/api"
	"spillway/daemon/client"
)

func credentialCommand() *cli.Command {
	return &cli.Command{
		Name:  "credential",
		Usage: "give other clients tokens, each for one project",
		Subcommands: []*cli.Command{
			{
				Name: "issue", Usage: "print a new token, this once", Action: withClient(issueCredential),
				Flags: []cli.Flag{
					&cli.StringFlag{Name: "access", Value: "agent", Usage: "`LEVEL` is read_only, agent (also writes) or read_write (also erases)"},
					&cli.BoolFlag{Name: "exec", Usage: "let it run commands as the daemon's user, which makes it as good as the owner"},
					&cli.StringFlag{Name: "expires-in", Aliases: []string{"expires"}, Usage: "end it after `DURATION`"},
					&cli.StringFlag{Name: "label", Usage: "note what it is for, as `TEXT`"},
					jsonFlag(),
				},
			},
			{Name: "list", Usage: "list the project's credentials", Flags: []cli.Flag{jsonFlag()}, Action: withClient(listCredentials)},
			{Name: "revoke", Usage: "end a credential at once", ArgsUsage: "ID", Flags: []cli.Flag{jsonFlag()}, Action: withClient(revokeCredential)},
		},
	}
}

func issueCredential(c *cli.Context, daemon *client.Client) error {
	lifetime, err := duration(c, "expires-in")
	if err != nil {
		return err
	}
	issued, err := client.Call(c.Context, daemon, api.IssueCredential, api.Grant{
		Label: c.String("label"), Access: c.String("access"), Exec: c.Bool("exec"), ExpiresIn: lifetime.Seconds(),
	})
	if err != nil {
		return err
	}
	if !c.Bool("json") {
		note("issued credential %s, with %s access to project %s; its token is shown only now", issued.ID, issued.Access, issued.Project)
	}
	return show(c, issued, "%s", issued.Token)
}

func listCredentials(c *cli.Context, daemon *client.Client) error {
	reply, err := client.Call(c.Context, daemon, api.ListCredentials, api.Empty{})
	if err != nil {
		return err
	}
	return list(c, "credentials", reply.Credentials, "ID ACCESS EXEC EXPIRES REVOKED LABEL", func(k api.Credential) []string {
		return []string{k.ID, k.Access, strconv.FormatBool(k.Exec), timeText(k.ExpiresAt), timeText(k.RevokedAt), k.Label}
	})
}

func revokeCredential(c *cli.Context, daemon *client.Client) error {
	if err := wantArgs(c, 1, 1); err != nil {
		return err
	}
	revoked, err := client.Call(c.Context, daemon, api.RevokeCredential, api.Revocation{ID: c.Args().First()})
	if err != nil {
		return err
	}
	return show(c, revoked, "revoked credential %s", revoked.ID)
}
