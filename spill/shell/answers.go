package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// answers tests for the statuses with which a command says "no", and has not failed.
type answers func(status int) bool

func anyStatus(int) bool { return true }

func statusIn(statuses ...int) answers {
	return func(status int) bool { return slices.Contains(statuses, status) }
}

func answersOf(stmt *syntax.Stmt) answers {
	if stmt.Negated || stmt.Background || stmt.Cmd == nil {
		return anyStatus
	}
	if name, args := words(stmt.Cmd); name != "" {
		return answersOfCall(name, args, silenced(stmt))
	}
	// A compound command is judged by the last thing in it that does more than print.
	last := statusIn()
	syntax.Walk(stmt.Cmd, func(node syntax.Node) bool {
		inner, ok := node.(*syntax.Stmt)
		if !ok || inner.Cmd == nil {
			return true
		}
		name, args := words(inner.Cmd)
		if isTest(inner.Cmd) {
			last = statusIn(1)
		} else if name != "" && !isOneOf(name, "echo printf true : continue break") {
			last = answersOfCall(name, args, silenced(inner) || silenced(stmt))
		}
		return name == ""
	})
	if isTest(stmt.Cmd) {
		return statusIn(1)
	}
	return last
}

func isTest(cmd syntax.Command) bool {
	switch cmd.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
		return true
	}
	return false
}

// silenced reports whether a command's complaints are thrown away.
func silenced(stmt *syntax.Stmt) bool {
	return redirects(stmt, 2) && slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool { return r.Word.Lit() == "/dev/null" })
}

func answersOfCall(name string, args []string, silenced bool) answers {
	const searches = "grep egrep fgrep zgrep rg"
	has := func(list string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return isOneOf(arg, list) })
	}
	switch {
	// Whoever silences one of these expects that the file or the process may not be there.
	case silenced && isOneOf(name, searches+" ls cat head tail wc find stat du file readlink cd rm rmdir mkdir cp mv kill which git lsof"):
		return anyStatus
	case name == "wait": // for a process that the line has just killed
		return func(status int) bool { return status > 128 }
	case name == "xargs" && has(searches):
		return statusIn(123) // its status for any command's 1
	case isOneOf(name, searches+" diff cmp test [ which type hash pidof pkill killall lsof read expr"),
		name == "git" && has("diff grep config check-ignore show-ref merge-base --verify"), name == "command" && has("-v"):
		return statusIn(1)
	case isOneOf(name, "command sudo env nice timeout"):
		// The command is the first argument that is no option, assignment or duration.
		for i, arg := range args {
			if arg != "" && arg[0] > '9' && !containsAny(arg, "=") {
				return answersOfCall(arg, args[i+1:], silenced)
			}
		}
	}
	return statusIn()
}
