package cli

import (
	"os"

	"github.com/urfave/cli/v2"

	"spillway/daemon/client"
)

func metricsCommand() *cli.Command {
	return &cli.Command{
		Name:   "metrics",
		Usage:  "print the daemon's metrics in Prometheus's text format",
		Action: withClient(func(c *cli.Context, daemon *client.Client) error { return daemon.Metrics(c.Context, os.Stdout) }),
	}
}
