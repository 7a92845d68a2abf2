package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file lists what must be left as written, because it could tell that it is being observed.

// AsWrittenVariable turns observation off. A line that names it at all runs as written.
const AsWrittenVariable = "SPILLWAY_AS_WRITTEN"

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func isOneOf(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// readsLastCommand reports whether a text reads what only the very last command leaves: any report in between would replace it.
func readsLastCommand(text string) bool {
	return containsAny(text, "PIPESTATUS", "pipestatus", "$_", "${_")
}

// survey notes the line's functions, and reports whether the line as a whole can be observed.
func (l *Line) survey(file *syntax.File) (ok bool) {
	// The parser drops a carriage return before a newline, and the shells do not. The variables show the line's own text or its subshells.
	l.code = withoutData(l.text, file)
	l.reportsSteps = !readsLastCommand(l.code)
	ok = !strings.Contains(l.text, "\r") && !containsAny(l.code, AsWrittenVariable, variable, "BASH_COMMAND", "_EXECUTION_STRING", "_SUBSHELL", "BASH_XTRACEFD", "/proc/$$")
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			ok = ok && !upsetsObservation(words(node))
		case *syntax.FuncDecl:
			// A zsh function called TRAPsomething is a trap.
			if ok = ok && node.Name != nil && !isOneOf(node.Name.Value, builtinsUsed) && !strings.HasPrefix(node.Name.Value, "TRAP"); ok {
				l.functions[node.Name.Value] = l.code[offset(node.Pos()):offset(node.End())]
			}
		case *syntax.ExtGlob, *syntax.CoprocClause: // bash refuses the first unless an option is set, and would quote our text
			ok = false
		}
		return ok
	})
	return ok
}

// withoutData blanks single-quoted words and quoted here-documents, which often hold code in other languages. With eval or trap they may be the shell's own.
func withoutData(text string, file *syntax.File) string {
	code, evaluates := []byte(text), false
	blank := func(node syntax.Node) { clear(code[offset(node.Pos()):min(len(code), offset(node.End()))]) }
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.SglQuoted:
			blank(node)
		case *syntax.Redirect:
			if node.Hdoc != nil && node.Word.Lit() == "" {
				blank(node.Hdoc)
			}
		case *syntax.CallExpr:
			name, _ := words(node)
			evaluates = evaluates || isOneOf(name, "eval trap")
		}
		return true
	})
	if evaluates {
		return text
	}
	return string(code)
}

func upsetsObservation(name string, args []string) bool {
	switch name {
	case "exec", "alias", "enable", "disable", "emulate", "repeat", "foreach": // they move descriptors, or change how the rest is read
		return true
	case "ps", "pgrep", "pkill", "killall", "pidof", "pstree", "top": // they would see our text and our subshells
		return true
	case "trap": // any but EXIT would fire for our commands too, or be reset in our subshells
		return len(args) > 2 || len(args) == 2 && !isOneOf(args[1], "EXIT 0")
	case "set", "setopt", "unsetopt":
		options, _, _ := strings.Cut(" "+strings.Join(args, " ")+" ", " -- ")
		return slices.ContainsFunc(strings.Fields(options), func(option string) bool {
			harmlessFlags := (option[0] == '-' || option[0] == '+') && strings.Trim(option[1:], "aefuoCE") == ""
			return !harmlessFlags && !isOneOf(option, "errexit nounset pipefail noglob allexport noclobber errtrace")
		})
	case "builtin", "command":
		return len(args) > 0 && upsetsObservation(args[0], args[1:])
	}
	return false
}

// canWatch reports whether a stage of a pipeline can run in a subshell of ours, and is worth the fork.
func (l *Line) canWatch(stmt *syntax.Stmt, readsPipe bool) bool {
	switch cmd := stmt.Cmd.(type) {
	case nil, *syntax.TimeClause, *syntax.FuncDecl, *syntax.DeclClause:
		return false
	case *syntax.CallExpr:
		// The first two hardly fail. The others list the state of the shell that they run in.
		if name, _ := words(cmd); name == "" || isOneOf(name, "echo printf jobs trap set export readonly wait times hash history fc compgen") {
			return false
		}
	}
	// zsh joins a redirection with the pipe beside it, and would not with ours in between.
	if l.dialect == Zsh && (redirects(stmt, 1) || readsPipe && redirects(stmt, 0)) {
		return false
	}
	text := l.code[offset(stmt.Pos()):offset(stmt.End())]
	for name, body := range l.functions {
		if strings.Contains(text, name) {
			text += body
		}
	}
	return !readsLastCommand(text) && !containsAny(text, "$?", "${?", "$status", "${status")
}
