package spill

import (
	"bytes"
	"io"
	"os"
	"slices"
	"time"

	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/spill/mask"
	"spillway/spill/observe"
	"spillway/spill/shell"
)

const (
	// slowStage is how long a stage must run before running it again costs more than a line about its log.
	slowStage = time.Second
	// exitLag is how long a stage that has printed everything may take to exit.
	exitLag = 100 * time.Millisecond
)

// observedLine is a shell line whose stages report to us. A nil one is a command that runs as written.
type observedLine struct {
	recorder *recorder
	line     *shell.Line
	observer *observe.Observer
	// taps holds the stream of each tapped stage, by the stage's index.
	taps map[int]*stream
	// masked is the line's text without its secrets.
	masked func() string
}

// observeLine returns what to run, which is the spec's own command unless that is a line worth observing.
func observeLine(r *recorder) (argv []string, o *observedLine) {
	argv = r.spec.argv()
	script, ok := r.spec.script(argv)
	if !ok {
		return argv, nil
	}
	o = &observedLine{recorder: r, line: shell.Parse(script.text, script.dialect), taps: map[int]*stream{}}
	if o.line == nil {
		return argv, nil
	}
	if o.masked = r.maskedLabel; script.text != r.spec.label() {
		o.masked = func() string { return mask.Command(script.text, r.secrets()) }
	}
	o.observer = observe.Start(o.line, func(stage int) io.Writer {
		o.taps[stage] = &stream{spec: r.spec, recorder: r, name: logdir.Stage(len(o.taps) + 1), sources: 1, tapped: true}
		return o.taps[stage].newInput()
	})
	if o.observer == nil {
		return argv, nil
	}
	return script.with(o.observer.Text), o
}

func (o *observedLine) stage(masked string, index int) history.Stage {
	s := o.line.Stages[index]
	return history.Stage{Command: history.Brief(masked[s.From:s.To]), FilterKeepsEnd: s.Tap != nil && s.Tap.KeepsEnd}
}

// running starts a live log for the stage that is printing into a filter now, if there is one.
func (o *observedLine) running() []history.Stage {
	if o == nil {
		return nil
	}
	index, ok := o.observer.Tapping()
	if !ok {
		return nil
	}
	stage, tap := o.stage(o.masked(), index), o.taps[index]
	tap.keep()
	stage.Finding, stage.Log = history.StillRunning, tap.logName()
	return []history.Stage{stage}
}

// ignoreReports must come before the line is stopped.
func (o *observedLine) ignoreReports() {
	if o != nil {
		o.observer.Statuses()
	}
}

// finish says how each stage ended, and keeps the logs that are of use. The line's status is nil if it was stopped.
func (o *observedLine) finish(status *int, stdout, stderr *stream) (stages []history.Stage) {
	if o == nil {
		return nil
	}
	o.observer.Close()
	masked, outcomes := o.masked(), o.line.Outcomes(o.observer.Statuses(), status)
	for index := range o.line.Stages {
		stage := o.stage(masked, index)
		outcome, ended := outcomes[index]
		// A program that ignores SIGPIPE says so on its standard error, which without a tap is the line's.
		if o.line.Stages[index].ReaderMayLeave && o.taps[index] == nil && (mentionsBrokenPipe(stderr.held) || o.recorder.spec.Merge && mentionsBrokenPipe(stdout.held)) {
			outcome.Failed = false
		}
		if ended {
			stage.ExitCode, stage.Failed, stage.Finding = &outcome.Status, outcome.Failed, findingOf(outcome)
		}
		if tap := o.observer.Taps[index]; tap != nil && tap.Used() {
			o.finishTap(&stage, outcome, tap, o.taps[index], stdout)
		} else if !ended {
			continue
		}
		stages = append(stages, stage)
	}
	return keepBest(stages, history.MaxStages, func(s history.Stage) int { return 2*count(s.Log != "") + count(s.Failed) })
}

func mentionsBrokenPipe(output []byte) bool {
	return slices.ContainsFunc([]string{"Broken pipe", "broken pipe", "EPIPE", "signal 13"}, func(sign string) bool { return bytes.Contains(output, []byte(sign)) })
}

func findingOf(o shell.Outcome) history.Finding {
	switch {
	case !o.Failed:
		return ""
	case o.HiddenByPipe:
		return history.HiddenByPipe
	case o.Hidden:
		return history.HiddenByLine
	case o.Piped:
		return history.FailedInPipe
	}
	return ""
}

// finishTap keeps a tapped stage's log if the filter dropped some of it, and it would be costly to do without.
func (o *observedLine) finishTap(stage *history.Stage, outcome shell.Outcome, tap *observe.Tap, output, stdout *stream) {
	output.endInputs()
	dropped, slow := !showsAll(stdout, output), tap.Duration() > slowStage
	switch {
	case stage.ExitCode == nil:
		if dropped = dropped || stage.FilterKeepsEnd && output.bytes > 0; dropped {
			stage.Finding = history.Stopped
		}
	// A program that ignores SIGPIPE fails in its own way instead. It had more to write if it was waiting to, or stopped within a line.
	case outcome.BrokenPipe || outcome.Failed && (tap.Blocked || tap.Outlived() > 0 && output.midLine):
		if stage.Failed, stage.Finding = false, ""; slow {
			stage.Finding = history.CutShort
		}
	case outcome.Failed:
		if tap.Outlived() > exitLag {
			stage.Finding = history.FailedUnread
		}
	case slow && dropped:
		stage.Finding = history.Filtered
	}
	if stage.Finding != "" && (dropped || stage.Finding == history.CutShort && output.bytes > 0) {
		output.keep()
	}
	if !output.kept {
		output.discard()
		return
	}
	output.saving.close()
	stage.Log, stage.Lines = output.logName(), output.lineCount()
}

// showsAll reports whether all that went into a filter came out of the line.
func showsAll(stdout, tapped *stream) bool {
	if stdout.over || tapped.over {
		return tapped.bytes == 0 || stdout.bytes == tapped.bytes
	}
	return bytes.Contains(stdout.held, tapped.held)
}

// findings adds the pointers of the stages' logs.
func (o *observedLine) findings(stages []history.Stage) Findings {
	f := Findings{Stages: stages, Logs: map[string]StageLog{}}
	if o == nil {
		return f
	}
	var deliveries map[string]Delivery
	for _, tap := range o.taps {
		if !tap.kept {
			continue
		}
		if deliveries == nil {
			deliveries = o.recorder.deliver()
		}
		f.Logs[tap.logName()] = tap.stageLog(deliveries[tap.logName()])
	}
	return f
}

func (s *stream) stageLog(d Delivery) StageLog {
	s.mu.Lock()
	defer s.mu.Unlock()
	log := StageLog{Pointer: d.Pointer, Notices: slices.Concat(s.notices, s.saving.notices, d.notices()), Masked: s.saving.masks()}
	switch {
	case !s.over:
		held := s.held
		log.CopyTo = func(to io.Writer) error {
			_, err := io.WriteString(to, s.recorder.maskOutput(string(held)))
			return err
		}
	case d.Pointer != "":
		log.CopyTo = func(to io.Writer) error {
			file, err := os.Open(d.Pointer)
			if err != nil {
				return err
			}
			defer file.Close()
			_, err = io.Copy(to, file)
			return err
		}
	}
	return log
}
