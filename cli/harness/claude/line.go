package claude

import (
	"os"
	"slices"
	"strings"

	"spillway/spill"
)

// toolCallEnd ends the shell line of a tool call, followed by the file in which the shell leaves its directory.
const toolCallEnd = " && pwd -P >| "

// toolCall is the shell line in which Claude Code runs a command.
type toolCall struct {
	// command is what the model wrote, and eval is where the line quotes it, if that was found.
	command string
	eval    *spill.Span
	// snapshot is the file of the user's functions and aliases, which the line sources first.
	snapshot string
}

// parseToolCall recognises a tool call's line.
func parseToolCall(args []string) (call toolCall, ok bool) {
	if len(args) != 1 {
		return call, false
	}
	at := strings.LastIndex(args[0], toolCallEnd)
	if at < 0 {
		return call, false
	}
	file := args[0][at+len(toolCallEnd):]
	if _, length := firstWord(file); length < len(file) {
		return call, false
	}
	line := args[0][:at]
	_, quoted, found := strings.Cut(line, " && eval ")
	if !found {
		return toolCall{command: line}, true
	}
	command, length := firstWord(quoted)
	call.command = command
	if rest := quoted[length:]; rest == "" || rest == " < /dev/null" {
		call.eval = &spill.Span{From: len(line) - len(quoted), To: len(line) - len(rest)}
	}
	if rest, found := strings.CutPrefix(line, "source "); found {
		call.snapshot, _ = firstWord(rest)
	}
	return call, true
}

// hasCompoundAlias reports whether the command uses an alias that holds an operator or a
// redirection. The shell then runs another line than the one that we would parse.
func (c toolCall) hasCompoundAlias() bool {
	snapshot, _ := os.ReadFile(c.snapshot)
	words := strings.FieldsFunc(c.command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>", r) })
	for line := range strings.Lines(string(snapshot)) {
		if definition, isAlias := strings.CutPrefix(line, "alias "); isAlias {
			flagsAndName, value, _ := strings.Cut(definition, "=")
			name := flagsAndName[strings.LastIndexByte(flagsAndName, ' ')+1:]
			// A value that goes on over several lines leaves its quote open.
			compound := strings.ContainsAny(value, ";&|<>(){}#") || strings.Count(value, "'")%2 == 1
			if compound && slices.Contains(words, strings.Trim(name, "'")) {
				return true
			}
		}
	}
	return false
}

// firstWord unquotes the first word of a shell line, and says how long it is there. It expands nothing.
func firstWord(line string) (text string, length int) {
	var word strings.Builder
	var quote byte
	for i := 0; i < len(line); i++ {
		switch b := line[i]; {
		case b == quote:
			quote = 0
		case quote == 0 && (b == '\'' || b == '"'):
			quote = b
		case quote == 0 && (b == ' ' || b == '\n'):
			return word.String(), i
		case b == '\\' && i+1 < len(line) && (quote == 0 || quote == '"' && strings.IndexByte("$`\"\\", line[i+1]) >= 0):
			i++
			word.WriteByte(line[i])
		default:
			word.WriteByte(b)
		}
	}
	return word.String(), len(line)
}
