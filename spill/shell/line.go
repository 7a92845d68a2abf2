// Package shell reads a shell line, and adds the text that makes its commands
// report their statuses and send what they print through a tap.
//
// The line is never printed back from its syntax tree. Text is only inserted, and never a
// newline, so quoting, here-documents and the line numbers in error messages stay as they were.
package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Dialect is one of the shells whose behaviour the inserted text is tested against.
type Dialect string

// The dialects are named for their programs.
const (
	Bash Dialect = "bash"
	Zsh  Dialect = "zsh"
	Dash Dialect = "dash"
)

func (d Dialect) parse(text string) (*syntax.File, error) {
	variant := map[Dialect]syntax.LangVariant{Bash: syntax.LangBash, Zsh: syntax.LangZsh, Dash: syntax.LangPOSIX}[d]
	return syntax.NewParser(syntax.Variant(variant)).Parse(strings.NewReader(text), "")
}

// maxTaps bounds the pipes and the memory that one line can take.
const maxTaps = 16

// Stage is a command whose status can be learnt: one at the top level, or part of a pipeline.
type Stage struct {
	// From and To are its place in the line, without its redirections.
	From, To int
	// Tap is set if what it prints may be saved.
	Tap *Tap
	// ReaderMayLeave is set if a later stage may exit before the end of its input, as head does.
	ReaderMayLeave bool
	answers        answers
	// piped is set if its output goes to another command.
	piped *pipedStage
}

// pipedStage is where the text that watches a stage of a pipeline goes.
type pipedStage struct {
	start, firstRedirect, end int
	// pipeAll is the offset of the "&" if the stage is followed by "|&", and otherwise 0.
	pipeAll int
}

// Tap describes the filters that a stage's output goes to.
type Tap struct {
	// MayStopEarly is set if they may exit before the end of their input, as head does.
	MayStopEarly bool
	// KeepsEnd is set if they show the end of their input, as tail does.
	KeepsEnd bool
}

// step is a pipeline or a command at the top level of the line.
type step struct {
	// after is the "&&" or "||" before it, or 0.
	after      syntax.BinCmdOperator
	start, end int
	// Its stages are Stages[first:last+1]. The status of the last one is the step's own.
	first, last int
	background  bool
}

// Line is a shell line that can be observed.
type Line struct {
	Stages []Stage

	// code is text, with blanks in place of what the shell only passes on to a program.
	text, code string
	dialect    Dialect
	steps      []step
	// functions holds the text of each function that the line defines, by name.
	functions map[string]string
	// reportsSteps is false if a report after each step would change what the next one sees.
	reportsSteps bool
	taps         int
}

// MayHideStatus is a quick test that spares most commands the parser.
func MayHideStatus(text string) bool { return strings.ContainsAny(text, "|;\n") }

// Parse returns nil for a line that is to run as written: no status can be
// hidden in it, it does not parse, or observing it might change what it does.
func Parse(text string, dialect Dialect) *Line {
	file, err := dialect.parse(text)
	if err != nil {
		return nil
	}
	l := &Line{text: text, dialect: dialect, functions: map[string]string{}}
	if !l.survey(file) {
		return nil
	}
	for _, stmt := range file.Stmts {
		l.addList(stmt, 0)
	}
	if !l.canHideStatus() {
		return nil
	}
	return l
}

func (l *Line) canHideStatus() bool {
	ranBefore := false
	for _, s := range l.steps {
		if s.last > s.first || l.reportsSteps && ranBefore && s.after != syntax.AndStmt {
			return true
		}
		ranBefore = ranBefore || !s.background
	}
	return false
}

// addList adds a step for each part of a list such as `a && b || c`.
func (l *Line) addList(stmt *syntax.Stmt, after syntax.BinCmdOperator) {
	background := stmt.Background || stmt.Disown || stmt.Coprocess
	if list, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && !isPipe(list) && !background {
		l.addList(list.X, after)
		l.addList(list.Y, list.Op)
		return
	}
	s := step{after: after, start: offset(stmt.Pos()), end: l.endOf(stmt), first: len(l.Stages), background: background}
	if stmt.Negated && l.dialect == Zsh { // zsh then ignores set -e for the rest of the list, but not across our report
		l.reportsSteps = false
	}
	last := stmt
	if !background {
		last = l.addPipedStages(stmt)
	}
	s.last = len(l.Stages)
	l.Stages, l.steps = append(l.Stages, newStage(last)), append(l.steps, s)
}

// addPipedStages adds the stages within stmt that write to a pipe, and returns the command whose status is that of stmt.
func (l *Line) addPipedStages(stmt *syntax.Stmt) (last *syntax.Stmt) {
	if stmt.Negated || stmt.Background || stmt.Disown || redirects(stmt, 1) {
		return stmt
	}
	var inner []*syntax.Stmt
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			return l.addPipeline(stmt)
		}
		inner = []*syntax.Stmt{cmd.X, cmd.Y}
	case *syntax.TimeClause:
		if cmd.Stmt != nil && l.dialect == Bash { // zsh's time prints the text of each stage
			return l.addPipedStages(cmd.Stmt)
		}
	case *syntax.Subshell:
		inner = cmd.Stmts
	case *syntax.Block:
		inner = cmd.Stmts
	}
	for _, stmt := range inner {
		l.addPipedStages(stmt)
	}
	return stmt
}

func (l *Line) addPipeline(pipeline *syntax.Stmt) (last *syntax.Stmt) {
	commands, pipes := flatten(pipeline)
	if last = commands[len(commands)-1]; redirects(last, 1) {
		return pipeline
	}
	filters := len(commands)
	for filters > 1 && l.onlySelects(commands[filters-1]) {
		filters--
	}
	for i, pipe := range pipes {
		stmt := commands[i]
		if !l.canWatch(stmt, i > 0) {
			continue
		}
		stage := newStage(stmt)
		stage.ReaderMayLeave = slices.ContainsFunc(commands[i+1:], mayLeaveEarly)
		stage.piped = &pipedStage{start: offset(stmt.Pos()), firstRedirect: l.endOf(stmt), end: l.endOf(stmt)}
		if len(stmt.Redirs) > 0 {
			stage.piped.firstRedirect = offset(stmt.Redirs[0].Pos())
		}
		if pipe.Op == syntax.PipeAll {
			stage.piped.pipeAll = offset(pipe.OpPos) + 1
		}
		if i == filters-1 && l.taps < maxTaps && !redirects(stmt, 1) && (pipe.Op == syntax.PipeAll || mergesErrors(stmt)) {
			stage.Tap = describeFilters(commands[filters:])
			l.taps++
		}
		l.Stages = append(l.Stages, stage)
	}
	return last
}

// endOf is where text goes after a statement. That is past a backslash and newline, since bash numbers a command by the line of its end.
func (l *Line) endOf(stmt *syntax.Stmt) int {
	at := end(stmt)
	for {
		rest, continued := strings.CutPrefix(strings.TrimLeft(l.text[at:], " \t"), "\\\n")
		if !continued {
			return at
		}
		at = len(l.text) - len(rest)
	}
}

func newStage(stmt *syntax.Stmt) Stage {
	stage := Stage{From: offset(stmt.Pos()), To: end(stmt), answers: answersOf(stmt)}
	if stmt.Cmd != nil && len(stmt.Redirs) > 0 {
		stage.From, stage.To = offset(stmt.Cmd.Pos()), offset(stmt.Cmd.End())
	}
	return stage
}
