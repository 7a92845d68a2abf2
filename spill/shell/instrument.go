package shell

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Paths are the pipes by which an observed line talks to its supervisor. They are opened by
// name each time, so no command inherits a descriptor that it would not have had.
type Paths struct {
	// Report takes lines of the forms "STAGE STATUS", "STAGE tap PID ..." and "STAGE ready".
	Report string
	// Answer gives a line for each "tap", which is empty if the stage is not to use its tap.
	Answer string
	// Taps holds where each stage with a Tap is to write, by the stage's index.
	Taps map[int]string
}

// FilterFD is where a stage has the pipe to its filter while it waits for the answer to "tap". dash has no higher descriptor.
const FilterFD = 9

const (
	// variable is the only one that the inserted text sets, and only in its own subshells.
	variable = "__spillway"
	// builtinsUsed are those that the inserted text calls.
	builtinsUsed = ": [ builtin command eval exec exit export read set trap unset"
	// maxArgument is the kernel's limit on one argument, less room for what a harness puts around the line.
	maxArgument = 100 << 10
)

// The text that is inserted. SAY is a builtin echo to Paths.Report, and NUMBER the stage's index.
// Each piece hides its own errors, and its trace if a sourced script has turned tracing on.
const (
	// afterStep reports $? and leaves it as it was. It forks only after a failure, and "&& :" keeps set -e from
	// acting on that. eval fixes the value before SAY replaces it.
	afterStep = `; { eval "SAY NUMBER $? || :; [ $? = 0 ] || (exit $?)" && :; } 2>/dev/null; }`

	// A stage reports from a trap, because set -e may end its subshell at once.
	reportAtExit = `trap '{ set -- STATUS; SAY NUMBER $1 || :; exit $1; } 2>/dev/null' EXIT`

	// openTap tells the supervisor our pid, by which it takes hold of the pipe to the filter. That pipe is on FilterFD
	// meanwhile, because SAY moves descriptor 1. If any of this fails, the stage writes straight to the filter.
	openTap = `; { read -r VAR </proc/self/stat && SAY NUMBER tap "$VAR" && read -r VAR <ANSWER; } 9>&1 && [ "$VAR" ] && exec >TAP; SAY NUMBER ready; unset VAR`

	// bash names a command that a signal has killed, unless it is an early stage of a pipeline. So the stage stays
	// one, in front of a ":" that it never writes to. Its real output waits on a spare descriptor meanwhile.
	bashSpare    = `; exec {VAR}>&1; export -n VAR`
	bashRedirect = ` >&$VAR {VAR}>&- `
)

// edit replaces so many bytes at an offset, usually none.
type edit struct {
	at, replaces int
	text         string
}

// Instrument returns the line with its reports and taps. It returns false if that is not safe to run after all.
func (l *Line) Instrument(paths Paths) (text string, ok bool) {
	var edits []edit
	for n, s := range l.steps {
		reports := l.reportsSteps && !s.background && n < len(l.steps)-1
		if reports {
			edits = append(edits, edit{at: s.start, text: "{ "})
		}
		for i := s.first; i < s.last; i++ {
			edits = append(edits, l.watchStage(i, paths)...)
		}
		if reports {
			edits = append(edits, edit{at: s.end, text: l.fill(afterStep, s.last, paths)})
		}
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.at, b.at) })
	var out strings.Builder
	copied := 0
	for _, e := range edits {
		out.WriteString(l.text[copied:e.at] + e.text)
		copied = e.at + e.replaces
	}
	text = out.String() + l.text[copied:]
	if len(text) > maxArgument {
		return "", false
	}
	_, err := l.dialect.parse(text)
	return text, err == nil
}

// watchStage puts a stage in a subshell that outlives it, so that the pipeline keeps its count of stages.
func (l *Line) watchStage(i int, paths Paths) (edits []edit) {
	at, setup, merge := l.Stages[i].piped, reportAtExit, ""
	if l.Stages[i].Tap != nil {
		setup += openTap
	}
	if at.pipeAll > 0 { // "|&" is short for "2>&1 |", and that belongs to the command, not to our subshell
		merge = " 2>&1"
		edits = append(edits, edit{at: at.pipeAll, replaces: 1, text: " "})
	}
	if l.dialect == Bash { // braces, because after a pipeline with parentheses in it bash miscounts the lines
		return append(edits,
			edit{at: at.start, text: l.fill(" { { "+setup+bashSpare+"; } 2>/dev/null || :; ", i, paths)},
			edit{at: at.firstRedirect, text: l.fill(bashRedirect, i, paths)},
			edit{at: at.end, text: merge + " | :; exit; } "})
	}
	return append(edits,
		edit{at: at.start, text: l.fill(" ( { "+setup+"; } 2>/dev/null || :; ( ", i, paths)},
		edit{at: at.end, text: merge + " ) ) "})
}

func (l *Line) fill(template string, stage int, paths Paths) string {
	echo, status := "command echo", "$?"
	switch l.dialect {
	case Bash:
		status = "${PIPESTATUS[0]}"
	case Zsh:
		echo = "builtin echo"
	}
	for _, pair := range [][2]string{
		{"SAY", echo + " >>" + paths.Report}, {"NUMBER", strconv.Itoa(stage)}, {"VAR", variable},
		{"ANSWER", paths.Answer}, {"TAP", paths.Taps[stage]}, {"STATUS", status},
	} {
		template = strings.ReplaceAll(template, pair[0], pair[1])
	}
	return template
}
