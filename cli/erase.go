package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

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
	if err != nil || reply.Clean {
		return err
	}
	for _, path := range reply.ResidualPaths {
		note("could not remove %s", path)
	}
	var reasons []error
	if reply.Residual[api.LogSection]+reply.Residual[api.RunSection]+reply.Residual[api.ArtifactSection] > 0 {
		reasons = append(reasons, residualError(c, daemon, reply))
	}
	if reply.UnconfirmedHosts > 0 {
		hosts := strconv.Itoa(reply.UnconfirmedHosts)
		if names := reply.UnconfirmedNames; len(names) > 0 {
			hosts += " (" + firstFew(names) + ")"
		}
		reasons = append(reasons, fmt.Errorf("hosts that may still have copies: %s. Each removes them when it is back; for one that is destroyed, run `spillway host forget NAME`", hosts))
	}
	return errors.Join(reasons...)
}

func firstFew(names []string) string { return strings.Join(names[:min(len(names), 10)], ", ") }

func residualError(c *cli.Context, daemon *client.Client, reply api.ErasureReply) error {
	const files = "some logs' files could not be removed: mount their disks or make their folders writable, and erase again; if a file is gone for good, create an empty one at its path first"
	s, _ := client.Call(c.Context, daemon, api.GetStatus, api.Empty{}) // it only picks the advice
	switch {
	case s.Fleet == nil:
		return errors.New(files)
	case len(reply.ResidualHosts) > 0:
		return fmt.Errorf("on %s, %s; an erasure on a host names that one's files", firstFew(reply.ResidualHosts), files)
	case s.Fleet.BucketError != "":
		return fmt.Errorf("some logs' objects are still in the bucket, without their keys, and go once it is back: %s", s.Fleet.BucketError)
	}
	return errors.New("on this host or another, " + files + "; or the bucket has refused to delete their objects, as the daemon's log then says")
}
