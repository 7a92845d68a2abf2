package wrap

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"spillway/cli/setup"
	"spillway/spill"
)

// What Claude Code shows whole, in bytes: of a success by default, and of a failure at most.
const (
	claudeSuccess = 30_000
	claudeFailure = 10_000
)

// claudeTail ends the line of a tool call, followed by the file in which the shell leaves its directory.
const claudeTail = " && pwd -P >| "

// claude is the shell prefix. Claude Code gives it one shell line: a tool call, a hook, an MCP server or a probe.
func (c Call) claude(ctx context.Context) (status int, err error) {
	if len(c.Args) != 1 && c.Chain == "" {
		return become(slices.Concat(plainShell(`exec "$@"`), []string{"sh"}, c.Args))
	}
	command, recognised := claudeCommand(c.Args)
	argv := c.claudeArgv(recognised)
	if info, err := os.Stdout.Stat(); !recognised || err != nil || !info.Mode().IsRegular() {
		return become(argv)
	}
	shown := c.claudeShown()
	return c.supervise(ctx, spill.Spec{Argv: argv, Label: command, Output: spill.Output{
		Budget: budget(min(shown, claudeFailure)), Whole: shown,
	}}, false)
}

func (c Call) claudeShown() int {
	shown := c.settings().Size(0, "bashOutputMaxChars")
	if shown > 0 {
		return min(max(shown, 4000), 128_000)
	}
	if window, err := strconv.Atoi(os.Getenv("BASH_MAX_OUTPUT_LENGTH")); err == nil && window > 0 {
		return min(window, claudeSuccess)
	}
	return claudeSuccess
}

// claudeArgv runs the line whole, since its end is how a change of directory lasts.
func (c Call) claudeArgv(toolCall bool) []string {
	switch shell := os.Getenv("SHELL"); {
	case c.Chain != "":
		return slices.Concat(plainShell("exec "+setup.PrefixLine(c.Chain)+` "$@"`), []string{"sh"}, c.Args)
	case !toolCall && os.Getenv("CLAUDE_PROJECT_DIR") != "": // only hooks and MCP servers are told that
		return plainShell(c.Args[0])
	case strings.Contains(filepath.Base(shell), "bash") || strings.Contains(filepath.Base(shell), "zsh"):
		return []string{shell, "-c", c.Args[0]}
	}
	return []string{"bash", "-c", c.Args[0]}
}

// plainShell runs a line in /bin/sh, as Claude Code runs a hook. But dash would drop a variable
// with an odd name, which an MCP server may have been given. Neither reads a start-up file.
func plainShell(line string) []string {
	plain := regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*=`)
	if _, err := os.Stat("/bin/bash"); err == nil && slices.ContainsFunc(os.Environ(), func(v string) bool { return !plain.MatchString(v) }) {
		return []string{"/bin/bash", "--norc", "--posix", "-c", line}
	}
	return []string{"/bin/sh", "-c", line}
}

// claudeCommand recognises a tool call's line, and returns the command that the model wrote.
func claudeCommand(args []string) (command string, ok bool) {
	if len(args) != 1 {
		return "", false
	}
	at := strings.LastIndex(args[0], claudeTail)
	if at < 0 {
		return "", false
	}
	if _, more := firstWord(args[0][at+len(claudeTail):]); more {
		return "", false
	}
	line := args[0][:at]
	_, quoted, found := strings.Cut(line, " && eval ")
	if !found {
		return line, true
	}
	command, _ = firstWord(quoted)
	return command, true
}

// firstWord unquotes the first word of a shell line. It expands nothing.
func firstWord(line string) (text string, more bool) {
	var word strings.Builder
	var quote byte
	for i := 0; i < len(line); i++ {
		switch b := line[i]; {
		case b == quote:
			quote = 0
		case quote == 0 && (b == '\'' || b == '"'):
			quote = b
		case quote == 0 && (b == ' ' || b == '\n'):
			return word.String(), true
		case b == '\\' && i+1 < len(line) && (quote == 0 || quote == '"' && strings.IndexByte("$`\"\\", line[i+1]) >= 0):
			i++
			word.WriteByte(line[i])
		default:
			word.WriteByte(b)
		}
	}
	return word.String(), false
}
