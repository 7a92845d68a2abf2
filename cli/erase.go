package cli

import (
	"errors"

	"github.com/urfave/cli/v2"

	"spillway/daemon/api"
	"spillway/daemon/client"
)

func eraseCommand() *cli.Command {
	return &cli.Command{
		Name:   "erase",
		Usage:  "destroy a subject's artifacts, logs and history, beyond recovery",
		Flags:  append(selectorFlags(), &cli.StringFlag{Name: "reason", Usage: "why, as `TEXT`; it is not kept"}),
		Action: withClient(erase),
	}
}

func erase(c *cli.Context, daemon *client.Client) error {
	s, err := selector(c)
	if err != nil {
		return err
	}
	reply, err := client.Call(c.Context, daemon, api.Erase, api.Erasure{Selector: s, Reason: c.String("reason")})
	if err != nil {
		return err
	}
	err = show(c, reply, "erased from project %s: artifacts %d, logs %d, runs %d (request %s)",
		reply.Scope, reply.Deleted[api.ArtifactSection], reply.Deleted[api.LogSection], reply.Deleted[api.RunSection], reply.RequestID)
	if err == nil && !reply.Clean {
		for _, path := range reply.ResidualPaths {
			note("could not remove %s", path)
		}
		return errors.New("some logs' files could not be removed: mount their disks or make their folders writable, and erase again; if a file is gone for good, create an empty one at its path first")
	}
	return err
}
