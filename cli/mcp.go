package cli

import (
	"github.com/urfave/cli/v2"

	"spillway/cli/mcp"
	"spillway/daemon/shim"
)

func mcpCommand() *cli.Command {
	return &cli.Command{
		Name:  "mcp",
		Usage: "serve commands, logs and artifacts as MCP tools, on standard input and output",
		Action: func(c *cli.Context) error {
			t, err := target(c)
			if err != nil {
				return err
			}
			return mcp.Serve(shim.UntilSignal(c.Context), t, subject(c), version())
		},
	}
}
