package shell

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func offset(p syntax.Pos) int { return int(p.Offset()) }

// end is where a statement's own text ends: before its ";", and before the body of its here-document.
func end(stmt *syntax.Stmt) (at int) {
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		at = end(cmd.Y)
	case *syntax.FuncDecl:
		at = end(cmd.Body)
	case *syntax.TimeClause:
		if at = offset(cmd.End()); cmd.Stmt != nil {
			at = end(cmd.Stmt)
		}
	default:
		at = offset(cmd.End())
	}
	for _, r := range stmt.Redirs {
		at = max(at, offset(r.Word.End()))
	}
	return at
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

// flatten returns a pipeline's commands, and the pipes between them.
func flatten(stmt *syntax.Stmt) (commands []*syntax.Stmt, pipes []*syntax.BinaryCmd) {
	pipe, ok := stmt.Cmd.(*syntax.BinaryCmd)
	if !ok || !isPipe(pipe) {
		return []*syntax.Stmt{stmt}, nil
	}
	commands, pipes = flatten(pipe.X)
	after, pipesAfter := flatten(pipe.Y)
	return append(commands, after...), append(append(pipes, pipe), pipesAfter...)
}

// literal returns the text of a word, if it has nothing that the shell would expand.
func literal(parts []syntax.WordPart) (text string, ok bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text += strings.ReplaceAll(part.Value, `\`, "")
		case *syntax.SglQuoted:
			if part.Dollar && strings.Contains(part.Value, `\`) {
				return "", false
			}
			text += part.Value
		case *syntax.DblQuoted:
			quoted, ok := literal(part.Parts)
			if !ok {
				return "", false
			}
			text += quoted
		default:
			return "", false
		}
	}
	return text, true
}

// unknown stands for a word whose value only the shell knows.
const unknown = "\x00"

// words returns the name of a simple command, without its directory, and its arguments. Any other command has no name.
func words(node syntax.Node) (name string, args []string) {
	call, ok := node.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return "", nil
	}
	for _, word := range call.Args {
		text, ok := literal(word.Parts)
		if !ok {
			text = unknown
		}
		args = append(args, text)
	}
	return path.Base(args[0]), args[1:]
}

// descriptors returns those that a redirection changes.
func descriptors(r *syntax.Redirect) []int {
	if r.N != nil {
		fd, err := strconv.Atoi(r.N.Value)
		if err != nil { // {name}>file takes a new one
			return nil
		}
		return []int{fd}
	}
	_, notDescriptor := strconv.Atoi(r.Word.Lit())
	switch operator := r.Op.String(); {
	case operator[0] == '<':
		return []int{0}
	case operator[0] == '&', operator == ">&" && notDescriptor != nil:
		return []int{1, 2}
	}
	return []int{1}
}

func redirects(stmt *syntax.Stmt, fd int) bool {
	return slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool { return slices.Contains(descriptors(r), fd) })
}

// mergesErrors reports whether the last word on a command's standard error is 2>&1.
func mergesErrors(stmt *syntax.Stmt) bool {
	for _, r := range slices.Backward(stmt.Redirs) {
		if slices.Contains(descriptors(r), 2) {
			return r.Op == syntax.DplOut && r.Word.Lit() == "1"
		}
	}
	return false
}
