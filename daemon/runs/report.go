package runs

import (
	"io"
	"os"
	"path/filepath"
	"strconv"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/spill/logdir"
	"spillway/spill/mask"
	"spillway/spill/preview"
	"spillway/spill/retrieve"
	"spillway/store"
)

// report gives a running job's new output, or a finished job's status and all of its output.
func (x *Index) report(w Waiter, j job, room int) (api.Result, error) {
	run := x.describeCommand(j.run.Run.Run)
	result := spill.StillRunning("")
	switch {
	case run.Running:
	case run.ExitCode == nil:
		result = api.Result{ExitCode: -1, Status: spill.StatusFailed, Error: "the job's supervisor was killed, so its exit status is unknown"}
	default:
		result = spill.Ended(*run.ExitCode, run.TimedOut)
	}
	result.JobID, result.ExecutionTime = j.run.Run.ID, run.Duration
	var findings spill.Findings
	failed := false
	if !run.Running {
		findings, failed = x.findings(j.run), !result.Success || j.run.Run.End.FailedStage() != nil
		result.Stages = findings.Public()
	}
	for _, r := range j.logs {
		options := spill.LayoutFor(run.Command, preview.Options{
			Budget: room, Pointer: x.pointer(r), Notices: logNotices(r), Unknown: run.Running, Failed: failed,
		})
		if streamOf(r) == logdir.Stderr && findings.Text("", 0) != "" {
			options.Budget = max(1, room/2-1) // the findings follow it
		}
		*byStream(r, &result.StdoutArtifact, &result.StderrArtifact) = options.Pointer
		err := x.WithLog(r, func(log *io.SectionReader) (err error) {
			var from int64
			if run.Running {
				from = x.position(r)
			}
			text := byStream(r, &result.Stdout, &result.Stderr)
			if *text, err = retrieve.Since(log, from, options); r.Running() && r.Log.Masked > 0 && mask.MayShow(*text) {
				options.Notices = append(options.Notices, mask.PartNotice)
				*text, err = retrieve.Since(log, from, options)
			}
			if run.Running && w.MayWrite && log.Size() > from {
				x.movePosition(r, log.Size())
			}
			return err
		})
		if err != nil {
			return result, err
		}
	}
	result.Stderr = spill.Append(result.Stderr, findings.Text(result.Stdout, room-len(result.Stderr)-1))
	return result, nil
}

func logNotices(r *store.Record) (notices []string) {
	if r.Log.Dropped > 0 {
		notices = append(notices, spill.DroppedNotice(r.Log.Dropped, "see the line in the log that stands for them"))
	}
	if r.Log.Masked > 0 && !r.Running() {
		notices = append(notices, mask.Notice(r.Log.Masked))
	}
	return notices
}

// positionFile holds how much of a job's log its readers have been shown. That is no part
// of the run's record, and it needs no sync: if it is lost, some output is shown twice.
func (x *Index) positionFile(log *store.Record) string {
	return x.Home.Path("positions", log.Source.String())
}

func (x *Index) position(log *store.Record) int64 {
	x.positions.Lock()
	defer x.positions.Unlock()
	text, _ := os.ReadFile(x.positionFile(log))
	position, _ := strconv.ParseInt(string(text), 10, 64)
	return max(position, log.Log.Shown)
}

func (x *Index) movePosition(log *store.Record, to int64) {
	x.positions.Lock()
	defer x.positions.Unlock()
	_ = os.Mkdir(filepath.Dir(x.positionFile(log)), 0o700)
	_ = os.WriteFile(x.positionFile(log), strconv.AppendInt(nil, to, 10), 0o600)
}
