package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// onlySelects reports whether a command is a filter that people use to see less, and not to keep something
// out of sight. What goes into any other, such as sed or grep -v, may be a secret, and is never saved.
func (l *Line) onlySelects(stmt *syntax.Stmt) bool {
	name, args := words(stmt.Cmd)
	if _, redefined := l.functions[name]; redefined || redirects(stmt, 0) || redirects(stmt, 1) {
		return false
	}
	switch name {
	case "head", "tail", "wc":
		return true
	case "grep", "egrep", "fgrep":
		return !hasOption(args, "vof", "invert-match", "only-matching", "file")
	case "rg":
		return !hasOption(args, "vofr", "invert-match", "only-matching", "file", "replace")
	}
	return false
}

// hasOption errs towards yes: an argument that the shell expands could be any option, and a long one may be abbreviated.
func hasOption(args []string, letters string, names ...string) bool {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		option, _, _ := strings.Cut(args[i], "=")
		long, isLong := strings.CutPrefix(option, "--")
		switch {
		case args[i] == "-e" || args[i] == "--regexp":
			i++ // the pattern
		case option == unknown,
			isLong && slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, long) }),
			!isLong && strings.HasPrefix(option, "-") && strings.ContainsAny(option, letters):
			return true
		}
	}
	return false
}

func mayLeaveEarly(stmt *syntax.Stmt) bool {
	name, _ := words(stmt.Cmd)
	return isOneOf(name, "head grep egrep fgrep rg sed awk")
}

func describeFilters(filters []*syntax.Stmt) *Tap {
	first, _ := words(filters[0].Cmd)
	last, _ := words(filters[len(filters)-1].Cmd)
	return &Tap{MayStopEarly: first != "tail" && first != "wc", KeepsEnd: first == "tail" || last == "tail"}
}
