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

// runRecordOf returns the record of a log's run, or nil if damage has taken that.
func (x *Index) runRecordOf(log *store.Record) *store.Record {
	if remote := log.Remote(); remote != nil {
		return remote.Run
	}
	return x.store.Run(log.Project, log.Log.Run)
}

// commandOf returns what a run's record holds. If that is nil, one of its logs still says whose it is and when it began.
func commandOf(run, log *store.Record) history.Run {
	if run != nil {
		return run.Run.Run
	}
	return history.Run{ID: log.Log.Run, Subject: log.Subject, Started: log.Created.Time(), End: &history.End{Time: log.Updated.Time()}}
}

// IsOutput is false for a reply that a harness takes from a file, which no list shows.
func IsOutput(log *store.Record) bool { return streamOf(log) != logdir.Reply }

func streamOf(log *store.Record) string {
	stream, _, _ := logdir.ParseName(log.Name)
	return stream
}

// pointer is the path that a log is shown under. Another host's log has none unless there is a mount.
func (x *Index) pointer(log *store.Record) string {
	if path := x.MountPath(log); path != "" && !log.Log.External() || log.Remote() != nil {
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
	record := x.runRecordOf(log)
	run := commandOf(record, log)
	if log.Running() {
		run.End = nil // a background process still writes it
	}
	out := api.Log{
		ID: logdir.ID(log.Name), RunID: run.ID, Run: x.describeCommand(run), Source: log.Source.String(), Stream: streamOf(log),
		Bytes: x.size(log), Dropped: log.Log.Dropped, Masked: log.Log.Masked, Path: x.pointer(log), Damaged: x.IsDamaged(log),
	}
	out.Host = x.shownHost(record)
	if run.Job && isJobLog(log) {
		out.JobID = run.ID
	}
	return out
}

// DescribeRun is a run as callers see it.
func (x *Index) DescribeRun(r *store.Record) api.RunRecord {
	run := r.Run.Run
	out := api.RunRecord{ID: run.ID, Run: x.describeCommand(run), Source: r.Source.String(), Failed: run.Failed(), Logs: x.runLogs(r)}
	out.Host = x.shownHost(r)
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
	for _, log := range x.logsOf(run) {
		if slices.ContainsFunc(f.Stages, func(stage history.Stage) bool { return stage.Log == log.Name }) {
			f.Logs[log.Name] = spill.StageLog{Pointer: x.pointer(log), Masked: log.Log.Masked, CopyTo: func(to io.Writer) error {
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
	for _, log := range slices.Backward(x.logsOf(run)) { // stdout first
		if !IsOutput(log) {
			continue
		}
		logs = append(logs, api.RunLog{ID: logdir.ID(log.Name), Stream: streamOf(log), Bytes: x.size(log), Path: x.pointer(log)})
	}
	return logs
}
