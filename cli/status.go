package cli

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/deliver"
)

// statusStopped is what systemctl and init scripts exit with for a service that is not running.
const statusStopped = 3

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:   "status",
		Usage:  "show the daemon, its mount, and usage against the limits",
		Flags:  []cli.Flag{jsonFlag()},
		Action: showStatus,
	}
}

func showStatus(c *cli.Context) error {
	t, err := target(c)
	if err != nil {
		return err
	}
	t.NoAutostart = true
	defer deliver.CatchUp(t)
	s, err := client.Call(c.Context, t.Client(), api.GetStatus, api.Empty{})
	switch {
	case errors.Is(err, client.ErrNoDaemon):
		note("%v", err)
		return status(statusStopped)
	case err != nil:
		return err
	}
	if f := checkVersion(t, s); f.Result != passed {
		defer note("%s: %s", f.Detail, f.Fix)
	}
	if c.Bool("json") {
		return printJSON(s)
	}
	artifacts, logs := s.Project.Artifacts, s.Project.Logs
	rows := [][]string{
		{"daemon", fmt.Sprintf("pid %d, started %s, version %s", s.PID, humanize.Time(s.StartedAt), s.Version)},
		{"data", s.DataDir},
		{"socket", s.Socket},
		{"mount", mountText(s)},
		{"project", s.Project.Name},
		{"artifacts", fmt.Sprintf("%d of %d, %s of %s", artifacts.UsedObjects, artifacts.MaxObjects, bytesText(artifacts.UsedBytes), bytesText(artifacts.MaxBytes))},
		{"logs", fmt.Sprintf("%d, %s of %s", logs.UsedLogs, bytesText(logs.UsedBytes), bytesText(logs.MaxBytes))},
		{"disk", fmt.Sprintf("%s free, floor %s", bytesText(s.FreeBytes), bytesText(s.MinFree))},
	}
	for _, fault := range append(s.Damage, damagedLogLines(s, screenful)...) {
		rows = append(rows, []string{"damage", fault})
	}
	return printRows(rows)
}

func mountText(s api.Status) string {
	switch {
	case s.Mount == "":
		return "none, so pointers are plain files: " + s.MountError
	case s.Passthrough:
		return s.Mount + " (with passthrough)"
	}
	return s.Mount + " (without passthrough)"
}
