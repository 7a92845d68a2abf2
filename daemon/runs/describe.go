package runs

import (
	"io"
	"os"
	"slices"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/store"
)

// runOf returns a log's run. If damage has taken that, the log still says whose it is and when it began.
func (x *Index) runOf(log *store.Record) history.Run {
	if run := x.store.Run(log.Project, log.Log.Run); run != nil {
		return run.Run.Run
	}
	return history.Run{ID: log.Log.Run, Subject: log.Subject, Started: log.Created.Time(), End: &history.End{Time: log.Updated.Time()}}
}

func streamOf(log *store.Record) string {
	stream, _, _ := logdir.ParseName(log.Name)
	return stream
}

// pointer is the path that a log is shown under.
func (x *Index) pointer(log *store.Record) string {
	if path := x.MountPath(log); path != "" && !log.Log.External() {
		return path
	}
	return x.folder(log).Path(log.Name)
}

// size is a log's length now, or when the index last heard of it if its disk hangs.
func (x *Index) size(log *store.Record) int64 {
	if log.Running() {
		stat := func() (os.FileInfo, error) { return x.folder(log).Stat(log.Name) }
		if info, err := onDiskOf(x, log, brief, stat, nil); err == nil {
			return info.Size()
		}
	}
	return log.Bytes
}

func (x *Index) describeCommand(run history.Run) api.Run {
	out := api.Run{Subject: run.Subject, Session: run.Session, Command: run.Command, Cwd: run.Cwd, StartedAt: run.Started.UTC()}
	if end := run.End; end != nil {
		out.Duration, out.ExitCode, out.TimedOut, out.Killed = max(0, end.Duration.Seconds()), end.ExitCode, end.TimedOut, end.Killed
		if stage := end.FailedStage(); stage != nil && end.ExitCode != nil && *end.ExitCode == 0 {
			out.HiddenExitCode = *stage.ExitCode
		}
	} else {
		out.Duration, out.Running = max(0, x.Now().Sub(run.Started).Seconds()), true
	}
	return out
}

// DescribeLog is a log as callers see it.
func (x *Index) DescribeLog(log *store.Record) api.Log {
	run := x.runOf(log)
	if log.Running() {
		run.End = nil // a background process still writes it
	}
	out := api.Log{
		ID: logdir.ID(log.Name), RunID: run.ID, Run: x.describeCommand(run), Source: log.Source.String(), Stream: streamOf(log),
		Bytes: x.size(log), Dropped: log.Log.Dropped, Masked: log.Log.Masked, Path: x.pointer(log), Damaged: x.isDamaged(log),
	}
	if run.Job && isJobLog(log) {
		out.JobID = run.ID
	}
	return out
}

// DescribeRun is a run as callers see it.
func (x *Index) DescribeRun(r *store.Record) api.RunRecord {
	run := r.Run.Run
	out := api.RunRecord{ID: run.ID, Run: x.describeCommand(run), Source: r.Source.String(), Failed: run.Failed(), Logs: x.runLogs(r)}
	if run.End != nil {
		out.BytesPrinted, out.BytesShown = run.End.Printed, run.End.Shown
		out.Stages = x.findings(r).Public()
	}
	if run.Job {
		out.JobID = run.ID
	}
	return out
}

// findings returns what there is to say about the stages of a run that has ended.
func (x *Index) findings(run *store.Record) spill.Findings {
	f := spill.Findings{Stages: run.Run.End.Stages, Logs: map[string]spill.StageLog{}}
	for _, stage := range f.Stages {
		if stage.Log == "" {
			continue
		}
		if log, err := x.store.Log(run.Project, stage.Log); err == nil && log.Log.Run == run.Run.ID {
			f.Logs[stage.Log] = spill.StageLog{Pointer: x.pointer(log), Masked: log.Log.Masked, CopyTo: func(to io.Writer) error {
				return x.WithLog(log, func(text *io.SectionReader) error {
					_, err := io.Copy(to, text)
					return err
				})
			}}
		}
	}
	return f
}

func (x *Index) runLogs(run *store.Record) []api.RunLog {
	logs := []api.RunLog{}
	for _, log := range slices.Backward(x.store.LogsOf(run)) { // stdout first
		if streamOf(log) == logdir.Reply {
			continue
		}
		logs = append(logs, api.RunLog{ID: logdir.ID(log.Name), Stream: streamOf(log), Bytes: x.size(log), Path: x.pointer(log)})
	}
	return logs
}
