package shell

import (
	"maps"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// Outcome is how a stage ended.
type Outcome struct {
	Status int
	// Failed is false for a status that is an answer, or that only says that a reader had gone.
	Failed bool
	// Piped is set if the stage wrote to a pipe, and BrokenPipe if the reader's exit ended it.
	Piped, BrokenPipe bool
	// HiddenByPipe is set if its pipeline had another status, and Hidden if the line's status is not this stage's for any reason.
	HiddenByPipe, Hidden bool
}

const (
	statusSIGPIPE = 128 + 13
	// statusPythonFlush is Python's when it cannot flush its output at exit. It ignores SIGPIPE.
	statusPythonFlush = 120
)

// Outcomes takes the statuses that stages reported, by index, and the line's own, which is nil if
// it was stopped. It returns the outcome of each stage that is known to have ended, by index.
func (l *Line) Outcomes(reported map[int]int, lineStatus *int) map[int]Outcome {
	statuses := maps.Clone(reported)
	final, known := l.finalStep(reported)
	if known && lineStatus != nil {
		statuses[final.last] = *lineStatus
	}
	outcomes := map[int]Outcome{}
	for _, s := range l.steps {
		stepStatus, stepEnded := statuses[s.last]
		passedOn := false // the step's status may be that of an earlier stage, as under pipefail
		for i := s.first; i <= s.last; i++ {
			status, ended := statuses[i]
			if !ended || i == s.last && passedOn {
				continue
			}
			passedOn = passedOn || status != 0 && status == stepStatus
			o := Outcome{Status: status, Piped: i < s.last}
			o.BrokenPipe = status == statusSIGPIPE || o.Piped && status == statusPythonFlush
			o.Failed = status != 0 && !o.BrokenPipe && !l.Stages[i].answers(status)
			o.Hidden = lineStatus == nil || status != *lineStatus || known && s != final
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

// answersOf returns the test for the statuses with which a command says "no", and has not failed.
func answersOf(stmt *syntax.Stmt) func(status int) bool {
	if stmt.Negated || stmt.Background {
		return func(int) bool { return true }
	}
	var answers []int
	if stmt.Cmd != nil {
		// A compound command may end with the status of any command in it.
		syntax.Walk(stmt.Cmd, func(node syntax.Node) bool {
			switch node.(type) {
			case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
				answers = append(answers, 1)
			}
			name, args := words(node)
			if asks(name, args) {
				answers = append(answers, 1)
			} else if name == "xargs" && slices.ContainsFunc(args, func(arg string) bool { return asks(arg, nil) }) {
				answers = append(answers, 123) // its status for any command's 1
			}
			return name == ""
		})
	}
	return func(status int) bool { return slices.Contains(answers, status) }
}

// asks reports whether a command's status of 1 means "no".
func asks(name string, args []string) bool {
	switch name {
	case "git":
		return slices.Contains(args, "diff") || slices.Contains(args, "grep")
	case "command":
		return len(args) > 0 && (args[0] == "-v" || asks(args[0], args[1:]))
	case "sudo":
		return len(args) > 0 && asks(args[0], args[1:])
	}
	return isOneOf(name, "grep egrep fgrep zgrep rg diff cmp test [ which type hash pidof read expr")
}
