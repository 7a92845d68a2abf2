package cli

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"spillway/daemon/api"
	"spillway/daemon/client"
)

// selectorFlags take no default and no variable: whose data is meant must be said each time.
func selectorFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "subject", Usage: "everything of the data subject `ID`"},
		&cli.StringSliceFlag{Name: "source", Usage: "what has this source_observation_id, a `UUID`"},
		jsonFlag(),
	}
}

func selector(c *cli.Context) (api.Selector, error) {
	s := api.Selector{Subject: c.String("subject"), Sources: c.StringSlice("source")}
	if err := refuseRepeatedFlags(c); err != nil {
		return s, err
	}
	if (s.Subject == "") == (len(s.Sources) == 0) {
		return s, usageError(c, errors.New("give either --subject or --source"), false)
	}
	return s, nil
}

func exportCommand() *cli.Command {
	return &cli.Command{
		Name:   "export",
		Usage:  "print a subject's artifacts and the metadata of its logs, as JSON",
		Flags:  append(selectorFlags(), &cli.BoolFlag{Name: "tar", Usage: "write a tar, which holds the logs' bytes too"}, outputFlag()),
		Action: withClient(export),
	}
}

func export(c *cli.Context, daemon *client.Client) error {
	s, err := selector(c)
	if err != nil {
		return err
	}
	write := daemon.Export
	if c.Bool("tar") {
		write = daemon.ExportTar
	}
	if !isStandard(c.String("output")) || !isTerminal(os.Stdout) {
		return writeOutput(c.String("output"), func(to io.Writer) error { return write(c.Context, to, s) })
	}
	if c.Bool("tar") {
		return errors.New("a tar is not for a terminal: give --output FILE, or redirect it")
	}
	var text bytes.Buffer
	if err := write(c.Context, &text, s); err != nil {
		return err
	}
	return printJSONLines(text.String())
}
