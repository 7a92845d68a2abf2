package spill

import (
	"io"

	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/spill/preview"
)

// Record adds to the history a command that someone else ran, and whose output they showed whole.
// Its line is the spec's Label, and its directory the spec's Cwd.
func Record(spec Spec, host Host, exitCode int, printed int64) {
	r := newRecorder(spec, host, spec.Cwd)
	defer r.close()
	r.begin()
	r.end(history.End{ExitCode: &exitCode, Printed: printed, Shown: printed})
}

// Capture treats a reader as the output of a command, given as for Record, whose exit code may be unknown. If reading
// fails, what was read is still kept and returned. Output with no Label is no command's, so it is recorded only if it is saved.
func Capture(from io.Reader, spec Spec, host Host, exitCode *int) (Spilled, error) {
	p := &pipeline{recorder: newRecorder(spec, host, spec.Cwd)}
	defer p.close()
	if spec.Label != "" {
		p.begin()
	}
	s, inputs := p.addStream(logdir.Stdout, 1)
	p.connect(from, inputs[0])
	err := p.wait()
	failed := exitCode != nil && *exitCode != 0
	s.endInputs()
	p.noteMasks(!failed)
	p.reply(preview.Options{Unknown: exitCode == nil, Failed: failed}, !failed, s)
	spilled := Spilled{Preview: s.text, Artifact: s.pointer, Bytes: s.bytes, Lines: s.lineCount()}
	if spec.ReplyFile != nil {
		spilled.ReplyFile = p.saveReply(spec.ReplyFile(s.text))
	}
	p.finish(history.End{ExitCode: exitCode})
	return spilled, err
}

// saveReply writes a reply as one more log of the run, so that it is masked as one and an erasure finds it. It returns "" if that failed.
func (r *recorder) saveReply(text string) (path string) {
	log, _ := r.createLog(logdir.Reply, false, io.Discard)
	if log == nil {
		return ""
	}
	_, _ = io.WriteString(log, r.maskOutput(text))
	log.Close()
	r.noteLog(log)
	if _, lost := log.Loss(); lost != nil || r.side == nil {
		r.discardLog(log)
		return ""
	}
	return log.Path()
}
