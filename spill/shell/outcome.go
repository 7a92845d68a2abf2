package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Outcome is how a stage ended.
type Outcome struct {
	Status int
	// Failed is false for a status that is an answer, or that only says that a reader had gone.
	Failed bool
	// Piped is set if the stage wrote to a pipe, and BrokenPipe if the reader's exit ended it.
	Piped, BrokenPipe bool
	// HiddenByPipe is set if its pipeline had another status, and Hidden if the line neither ends with this status nor reads it.
	HiddenByPipe, Hidden bool
}

const statusSIGPIPE = 128 + 13

// isBrokenPipe also knows the statuses with which programs that ignore SIGPIPE report it: Python's, errno's own, and that of xargs.
func (s Stage) isBrokenPipe(status int) bool {
	return status == statusSIGPIPE || s.ReaderMayLeave && slices.Contains([]int{120, 32, 125}, status)
}

// Outcomes takes the statuses that stages reported, by index, and the line's own, which is nil if
// it was stopped. It returns the outcome of each stage that is known to have ended, by index.
func (l *Line) Outcomes(reported map[int]int, lineStatus *int) map[int]Outcome {
	statuses := maps.Clone(reported)
	final, known := l.finalStep(reported)
	if known && lineStatus != nil {
		statuses[final.last] = *lineStatus
	}
	outcomes := map[int]Outcome{}
	interrupted := lineStatus == nil || slices.Contains([]int{128 + 1, 128 + 2, 128 + 3, 128 + 9, 128 + 15}, *lineStatus)
	for n, s := range l.steps {
		_, reportedStep := reported[s.last]
		// As in `CMD; echo $?`, the line may show the status itself.
		shown := n+1 < len(l.steps) && strings.Contains(l.text[l.steps[n+1].start:l.steps[n+1].end], "$?")
		stepStatus, stepEnded := statuses[s.last]
		passedOn := false // the step's status may be that of an earlier stage, as under pipefail
		for i := s.first; i <= s.last; i++ {
			status, ended := statuses[i]
			// When a signal reaches every process at once, bash runs a stage's trap before the stage has a status.
			cutOff := interrupted && !reportedStep && status == 0 && l.Stages[i].Tap != nil
			if !ended || cutOff || i == s.last && passedOn {
				continue
			}
			passedOn = passedOn || status != 0 && status == stepStatus
			o := Outcome{Status: status, Piped: i < s.last}
			o.BrokenPipe = l.Stages[i].isBrokenPipe(status)
			o.Failed = status != 0 && !o.BrokenPipe && !l.Stages[i].answers(status)
			o.Hidden = (lineStatus == nil || status != *lineStatus) && (!shown || status != stepStatus)
			o.HiddenByPipe = o.Piped && (stepEnded && status != stepStatus || !stepEnded && o.Hidden)
			outcomes[i] = o
		}
	}
	return outcomes
}

// finalStep follows the reports through the line, to the last step that ran. That one may have made no
// report: the line's last step has none, so that the shell can still exec it, and any other may end the shell.
func (l *Line) finalStep(reported map[int]int) (final step, known bool) {
	if len(l.steps) > 1 && (!l.reportsSteps || len(reported) == 0) {
		return final, false
	}
	status := 0
	for _, s := range l.steps {
		if s.after == syntax.AndStmt && status != 0 || s.after == syntax.OrStmt && status == 0 {
			continue
		}
		var didReport bool
		final = s
		if status, didReport = reported[s.last]; !didReport && !s.background {
			break
		}
	}
	return final, true
}
