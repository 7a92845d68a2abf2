package cli

import (
	"strconv"

	"github.com/urfave/cli/v2"

	"spillway/daemon/api"
	"spillway/daemon/client"
)

func auditCommand() *cli.Command {
	return &cli.Command{
		Name:   "audit",
		Usage:  "list the project's writes of the last year, oldest first",
		Flags:  []cli.Flag{jsonFlag()},
		Action: withClient(audit),
	}
}

func audit(c *cli.Context, daemon *client.Client) error {
	entries, err := collect(daemon.Audit(c.Context), 0)
	if err != nil {
		return err
	}
	return list(c, "entries", entries, "TIME OPERATION MAGNITUDE PRINCIPAL", func(e api.AuditEntry) []string {
		return []string{timeText(e.OccurredAt), e.Operation, strconv.FormatInt(e.Magnitude, 10), e.Principal}
	})
}
