package cli

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"spillway/daemon"
	"spillway/daemon/api"
	"spillway/daemon/client"
)

func hostCommand() *cli.Command {
	return &cli.Command{
		Name:  "host",
		Usage: "list a fleet's hosts, forget those that are gone, or leave it",
		Subcommands: []*cli.Command{
			{Name: "list", Usage: "list the hosts, and what each has yet to ship", Flags: []cli.Flag{jsonFlag()}, Action: withClient(listHosts)},
			{
				Name: "forget", Usage: "say that a host's disk is destroyed, so that erasures no longer wait for it; its runs and logs stay",
				ArgsUsage: "NAME|ID", Flags: []cli.Flag{jsonFlag()}, Action: withClient(forgetHost),
			},
			{Name: "leave", Usage: "let this data directory run alone, or join another fleet; stop its daemon first", Action: leaveFleet},
		},
	}
}

func listHosts(c *cli.Context, daemon *client.Client) error {
	reply, err := client.Call(c.Context, daemon, api.ListHosts, api.Empty{})
	if err != nil {
		return err
	}
	return list(c, "hosts", reply.Hosts, "NAME STATE SEEN UNSHIPPED VERSION ID", func(h api.Host) []string {
		return []string{h.Name, h.State, humanize.Time(h.SeenAt), backlogText(h.Unshipped), h.Version, h.ID}
	})
}

func forgetHost(c *cli.Context, daemon *client.Client) error {
	if err := wantArgs(c, 1, 1); err != nil {
		return err
	}
	reply, err := client.Call(c.Context, daemon, api.ForgetHost, api.HostRef{Host: c.Args().First()})
	if err != nil {
		return err
	}
	return show(c, reply, "forgot host %s", reply.Hosts[0].Name)
}

func leaveFleet(c *cli.Context) error {
	dir, _, err := place(c)
	if err != nil {
		return err
	}
	if err := daemon.LeaveFleet(dir); err != nil {
		return err
	}
	return show(c, nil, "%s has left its fleet, and keeps its own runs and logs. No erasure made there since it last ran has reached them, or will. "+
		"If that fleet goes on, run `spillway host forget` there.", dir)
}

func backlogText(b api.Backlog) string {
	if b.Runs == 0 {
		return "nothing"
	}
	return fmt.Sprintf("runs %d, logs %d (%s)", b.Runs, b.Logs, bytesText(b.Bytes))
}
