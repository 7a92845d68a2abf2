package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"spillway/daemon"
	"spillway/daemon/home"
	"spillway/spill/proc"
)

func restoreCommand() *cli.Command {
	return &cli.Command{
		Name:      "restore",
		Usage:     "check a backup, from a file or a pipe, and fill the data directory from it",
		ArgsUsage: "[FILE]",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "replace", Usage: "replace the store that is there, and keep its erasures, revocations and logs"},
			&cli.BoolFlag{Name: "despite-damage", Usage: "replace even a damaged store, which may have lost track of erasures and revocations"},
			jsonFlag(),
		},
		Action: restore,
	}
}

func restore(c *cli.Context) error {
	dir, _, err := place(c)
	if err := cmp.Or(err, wantArgs(c, 0, 1)); err != nil {
		return err
	}
	options := daemon.RestoreOptions{Replace: c.Bool("replace"), DespiteDamage: c.Bool("despite-damage")}
	if options.DespiteDamage && !options.Replace {
		return errors.New("--despite-damage goes with --replace")
	}
	file, err := openInput(c.Args().First())
	if err != nil {
		return err
	}
	defer file.Close()
	meter := newProgress("read")
	restored, err := daemon.Restore(dir, io.TeeReader(untilDone(proc.UntilSignal(c.Context), file), meter), options)
	meter.finish()
	if err != nil {
		return err
	}
	return showRestoration(c, dir, restored)
}

func showRestoration(c *cli.Context, dir home.Dir, r daemon.Restoration) error {
	record := map[string]any{
		"data_dir": dir, "artifacts": r.Artifacts, "logs": r.Logs, "runs": r.Runs, "backup_date": r.Taken, "erasures_and_revocations_hold": r.Complete(),
	}
	lines := []string{fmt.Sprintf("restored into %s the backup of %s: artifacts %d, logs %d, runs %d", dir, timeText(r.Taken), r.Artifacts, r.Logs, r.Runs)}
	if carried := r.Carried; carried != nil {
		dropped, kept := carried.Dropped, carried.Kept
		record["erasures"], record["revocations"] = carried.Erasures, carried.Revocations
		record["dropped"] = map[string]int{"artifacts": dropped.Artifacts, "logs": dropped.Logs, "runs": dropped.Runs}
		record["kept"] = map[string]int{"logs": kept.Logs, "runs": kept.Runs}
		lines = append(lines,
			fmt.Sprintf("carried over: erasures %d, revocations %d", carried.Erasures, carried.Revocations),
			fmt.Sprintf("dropped from the backup as erased: artifacts %d, logs %d, runs %d", dropped.Artifacts, dropped.Logs, dropped.Runs),
			fmt.Sprintf("kept from the old store: logs %d, runs %d", kept.Logs, kept.Runs))
		if !carried.SameHistory {
			lines = append(lines, "The old store has no trace of this backup, so it cannot know all that happened since.")
		}
	}
	if len(r.Damage) > 0 {
		record["damage"] = r.Damage
		lines = append(lines, "The old store was damaged: "+strings.Join(r.Damage, "; ")+".",
			"If that took the entry of a log in a spill_dir, erasure no longer reaches the file: remove it yourself.")
	}
	if !r.Complete() {
		lines = append(lines, "What was erased or revoked since "+timeText(r.Taken)+" may be back. Before anyone uses this store:",
			"  erase each of those subjects again:     spillway erase --subject SUBJECT",
			"  revoke each of those credentials again: spillway credential revoke ID")
	}
	if c.Bool("json") {
		return printJSON(record)
	}
	_, err := fmt.Println(strings.Join(lines, "\n"))
	return err
}
