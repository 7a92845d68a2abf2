package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/urfave/cli/v2"

	"spillway/daemon"
	"spillway/daemon/home"
	"spillway/spill/proc"
)

func restoreCommand() *cli.Command {
	return &cli.Command{
		Name:      "restore",
		Usage:     "check a backup, from a file or a pipe, and fill the data directory from it, or with --database add it to a fleet",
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
	fleet := fleetOf(c)
	if fleet.IsSet() && options.Replace {
		return errors.New("--replace is for one host's store, and a database is set: a restore into a fleet only adds to it")
	}
	file, err := openInput(c.Args().First())
	if err != nil {
		return err
	}
	defer file.Close()
	ctx, meter := proc.UntilSignal(c.Context), newProgress("read")
	backup := io.TeeReader(untilDone(ctx, file), meter)
	if fleet.IsSet() {
		imported, err := daemon.RestoreToFleet(ctx, dir, fleet, backup)
		if meter.finish(); err != nil {
			return err
		}
		return showImport(c, imported)
	}
	restored, err := daemon.Restore(dir, backup, options)
	meter.finish()
	if err != nil {
		return err
	}
	return showRestoration(c, dir, restored)
}

const repeatRemovals = `  erase each of those subjects again:     spillway erase --subject SUBJECT
  revoke each of those credentials again: spillway credential revoke ID`

func showRestoration(c *cli.Context, dir home.Dir, r daemon.Restoration) error {
	record := map[string]any{
		"data_dir": dir, "artifacts": r.Artifacts, "logs": r.Logs, "runs": r.Runs, "backup_date": r.Taken, "erasures_and_revocations_hold": r.Complete(),
	}
	lines := []string{fmt.Sprintf("restored into %s the backup of %s: %s", dir, timeText(r.Taken), countsText(r.Counts))}
	if carried := r.Carried; carried != nil {
		maps.Copy(record, carriedFields(*carried))
		lines = append(lines, carriedLines(*carried)...)
	}
	if len(r.StuckFiles) > 0 {
		record["residual_paths"] = r.StuckFiles
		lines = append(lines, "These files of erased or deleted logs could not be removed, and the daemon will keep trying: "+strings.Join(r.StuckFiles, ", "))
	}
	if len(r.Damage) > 0 {
		record["damage"] = r.Damage
		lines = append(lines, "The old store was damaged: "+strings.Join(r.Damage, "; ")+".",
			"If that took the entry of a log in a spill_dir, erasure no longer reaches the file: remove it yourself.")
	}
	if !r.Complete() {
		lines = append(lines, "What was erased or revoked since "+timeText(r.Taken)+" may be back. Before anyone uses this store:", repeatRemovals)
	}
	if c.Bool("json") {
		return printJSON(record)
	}
	_, err := fmt.Println(strings.Join(lines, "\n"))
	return err
}

func showImport(c *cli.Context, i daemon.Imported) error {
	lines := []string{fmt.Sprintf("added to the fleet at %s: %s", i.Database, countsText(i.Added))}
	if carried := i.Backup.Carried; carried != nil {
		i.Gone = i.Gone.Plus(carried.Dropped).Plus(carried.MaybeErased).Plus(daemon.Counts{Logs: carried.DeletedLogs})
	}
	if i.Known.Total() > 0 {
		lines = append(lines, "already there: "+countsText(i.Known))
	}
	if i.Gone.Total() > 0 {
		lines = append(lines, "left out as erased, deleted or expired: "+countsText(i.Gone))
	}
	if i.Renamed > 0 {
		lines = append(lines, fmt.Sprintf("added beside others of the same subject, kind and name: artifacts %d. They show as NAME~ID, and the name finds the older.", i.Renamed))
	}
	if i.LogsLeftOut > 0 {
		lines = append(lines, fmt.Sprintf("left out for want of a bucket: logs %d", i.LogsLeftOut))
	}
	if len(i.KeptSettings) > 0 {
		lines = append(lines, "These projects keep the fleet's limits, which differ from the backup's: "+strings.Join(i.KeptSettings, ", "))
	}
	removalsHold := false
	switch {
	case !i.Backup.Complete():
		lines = append(lines, "What was erased or revoked since "+timeText(i.Backup.Taken)+", other than in this fleet, may be back. If there is any:", repeatRemovals)
	case i.Erasures+i.Backup.Carried.Erasures > 0:
		lines = append(lines, "This host's erasures remove nothing from the fleet. If an earlier restore brought in a subject that it has erased, erase that there too.")
	default:
		removalsHold = true
	}
	var err error
	if c.Bool("json") {
		err = printJSON(map[string]any{
			"backup_date": i.Backup.Taken, "erasures_and_revocations_hold": removalsHold,
			"database": i.Database, "added": countsFields(i.Added), "already_there": countsFields(i.Known), "gone": countsFields(i.Gone),
			"clashing": countsFields(i.Clashing), "renamed": i.Renamed, "logs_without_bucket": i.LogsLeftOut, "kept_settings": append([]string{}, i.KeptSettings...),
		})
	} else {
		_, err = fmt.Println(strings.Join(lines, "\n"))
	}
	if err == nil && i.Clashing.Total() > 0 {
		return fmt.Errorf("left out because the fleet has others with their ids (%s): %s; store such an artifact again under a new id, and delete it on its host",
			countsText(i.Clashing), strings.Join(i.ClashingIDs, ", "))
	}
	return err
}

func countsFields(n daemon.Counts) map[string]int {
	return map[string]int{"artifacts": n.Artifacts, "logs": n.Logs, "runs": n.Runs}
}

func countsText(n daemon.Counts) string {
	return fmt.Sprintf("artifacts %d, logs %d, runs %d", n.Artifacts, n.Logs, n.Runs)
}

func carriedFields(c daemon.Carried) map[string]any {
	return map[string]any{
		"erasures":     c.Erasures,
		"revocations":  c.Revocations,
		"dropped":      countsFields(c.Dropped),
		"maybe_erased": countsFields(c.MaybeErased),
		"deleted_logs": c.DeletedLogs,
		"kept":         map[string]int{"logs": c.Kept.Logs, "runs": c.Kept.Runs},
		"removed":      map[string]int{"logs": c.Removed.Logs, "runs": c.Removed.Runs},
	}
}

func carriedLines(c daemon.Carried) []string {
	lines := []string{
		fmt.Sprintf("carried over: erasures %d, revocations %d", c.Erasures, c.Revocations),
		"dropped from the backup as erased: " + countsText(c.Dropped),
	}
	if c.MaybeErased != (daemon.Counts{}) {
		lines = append(lines, "dropped from the backup as possibly erased: "+countsText(c.MaybeErased),
			"  The old store had removed these, and cannot tell which were erased and which only deleted or expired.")
	}
	if c.DeletedLogs > 0 {
		lines = append(lines, fmt.Sprintf("dropped from the backup as deleted: logs %d", c.DeletedLogs))
	}
	lines = append(lines, fmt.Sprintf("kept from the old store: logs %d, runs %d", c.Kept.Logs, c.Kept.Runs))
	if c.Removed != (daemon.Counts{}) {
		lines = append(lines, fmt.Sprintf("removed from the old store, as erased or deleted in the backup: logs %d, runs %d", c.Removed.Logs, c.Removed.Runs))
	}
	switch {
	case !c.SameHistory:
		lines = append(lines, "The old store has no trace of this backup, so it cannot know all that happened since.")
	case c.EarlierGap:
		lines = append(lines, "The old store has been in a fleet, or came from an incomplete restore, after this backup, so it cannot know all that happened since.")
	}
	return lines
}
