package runs

import (
	"spillway/daemon/api"
	"spillway/spill"
	"spillway/spill/mask"
	"spillway/spill/preview"
	"spillway/spill/retrieve"
)

// status is a reply about a job without its output.
func (x *Index) status(j job) (result api.Result) {
	if j.run == nil {
		if result = spill.StillRunning(j.id); !j.lives {
			result = api.Result{ExitCode: -1, Status: spill.StatusFailed, JobID: j.id, Error: "job " + j.id + " has ended; its record was erased, so its exit status is unknown"}
		}
		return result
	}
	switch run := x.describeCommand(j.run.Run.Run); {
	case run.Running:
		result = spill.StillRunning("")
	case run.ExitCode == nil:
		result = api.Result{ExitCode: -1, Status: spill.StatusFailed, Error: "the job's supervisor was killed, so its exit status is unknown"}
	default:
		result = spill.Ended(*run.ExitCode, run.TimedOut)
	}
	result.JobID, result.ExecutionTime, result.Background = j.id, x.describeCommand(j.run.Run.Run).Duration, j.inBackground()
	return result
}

// report gives a job's status, and the output that is new to the caller.
func (w *wait) report() (api.Result, error) {
	result := w.status(w.job)
	if w.watchers != nil {
		result.Matched = new(len(w.matches) > 0)
	}
	if w.job.run == nil {
		return result, nil
	}
	all, err := w.openOutputs(w.job, w.start, true)
	defer all.close()
	if err == nil && w.caller.Reserve != nil {
		err = w.caller.Reserve(int(min(int64(w.room), all[0].need()+all[1].need()+all[2].need())))
	}
	if err != nil {
		return result, err
	}
	run := w.job.run.Run.Run
	var findings spill.Findings
	layout := preview.Options{Unknown: true} // as for a job that was killed, whose status says nothing about its output
	if run.End != nil {
		findings = w.findings(w.job.run)
		result.Stages, layout = findings.Public(), preview.Options{Unknown: run.End.Killed, Failed: run.Failed() || run.End.ExitCode == nil}
	}
	if err := w.addOutput(&result, &all, spill.LayoutFor(run.Command, layout), findings); err != nil {
		return result, err
	}
	var session *string
	if w.caller.MayWrite && w.request.Offset == nil {
		session = &w.request.Session
	}
	w.noteReply(w.job.run, all.end(), session)
	result.Offset = new(all.end().offset())
	return result, nil
}

// addOutput fills in a reply's streams. What background processes wrote follows the command's own standard output.
func (w *wait) addOutput(result *api.Result, all *outputs, layout preview.Options, findings spill.Findings) (err error) {
	stdout, stderr, later := all[0], all[1], all[2]
	result.StdoutArtifact, result.StderrArtifact, result.BackgroundArtifact = stdout.pointer, stderr.pointer, later.pointer
	notices := w.notices(all)
	ours := len(notices)
	if findings.Text("", 0) != "" {
		ours += w.room / 2
	}
	forStdout, forStderr := w.room, w.room
	if w.request.SharedBudget {
		forStdout, forStderr = spill.Share(w.room, stdout.need()+later.need(), stderr.need()+int64(ours)+1)
	}
	forOwn, forLater := spill.Share(forStdout, stdout.need(), later.need())
	if later.need() == 0 {
		forOwn = forStdout
	}
	var background string
	if result.Stdout, err = w.text(stdout, layout, forOwn); err != nil {
		return err
	}
	if background, err = w.text(later, preview.Options{Unknown: true}, forLater-1); err != nil {
		return err
	}
	if result.Stderr, err = w.text(stderr, layout, max(forStderr/2, forStderr-ours)-min(1, ours)); err != nil {
		return err
	}
	result.Stdout, result.Stderr = spill.Append(result.Stdout, background), spill.Append(result.Stderr, notices)
	result.Stderr = spill.Append(result.Stderr, findings.Text(result.Stdout, forStderr-len(result.Stderr)-1))
	return nil
}

// need is the budget with which all that is new would be shown whole.
func (o output) need() int64 {
	if o.fresh().Size() == 0 {
		return 0
	}
	need := o.fresh().Size() + int64(len(mask.PartNotice)) + 4
	for _, notice := range o.notices {
		need += int64(len(notice)) + 1
	}
	return need
}

// text returns a stream's new output, or a preview of that.
func (w *wait) text(o output, layout preview.Options, budget int) (string, error) {
	layout.Budget, layout.Pointer, layout.Notices = max(1, budget), o.pointer, o.notices
	tidy := func(text string) string { return text }
	if w.job.run.Run.TTY {
		tidy = spill.TerminalText
	}
	text, err := retrieve.Since(o.text, o.from, layout, tidy)
	if err == nil && o.hasMasks && mask.MayShow(text) {
		layout.Notices = append(layout.Notices, mask.PartNotice)
		return retrieve.Since(o.text, o.from, layout, tidy)
	}
	return text, err
}

// notices are the lines about the wait itself.
func (w *wait) notices(all *outputs) (lines string) {
	isTerminal := w.job.run.Run.TTY
	if w.watchers != nil && len(w.matches) == 0 {
		silent := w.job.running() && !isTerminal && all.end().offset() == 0
		lines += spill.NoMatchNotice(w.request.Until, !w.job.over(), silent) + "\n"
	}
	if fresh := all[0].fresh(); isTerminal && w.job.running() {
		last := make([]byte, min(fresh.Size(), 8<<10))
		if n, _ := fresh.ReadAt(last, fresh.Size()-int64(len(last))); spill.Redraws(string(last[:n])) {
			lines += spill.ScreenNotice + "\n"
		}
	}
	return lines
}
