// Package claude wraps Claude Code's shell tool, by making a launcher its shell prefix.
package claude

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"spillway/cli/harness"
	"spillway/cli/harness/jsonc"
	"spillway/spill"
	"spillway/spill/shell"
)

const (
	prefixVariable = "CLAUDE_CODE_SHELL_PREFIX"
	// What Claude Code shows whole, in bytes: of a success by default, and of a failure at most.
	successBytes, failureBytes = 30_000, 10_000
)

// New returns the harness.
func New() harness.Wrapper { return claude{} }

type claude struct{}

func (claude) Files() harness.Files {
	return harness.Files{
		UserDir: cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(os.Getenv("HOME"), ".claude")),
		User:    []string{"settings.json"}, Repository: []string{".claude/settings.json", ".claude/settings.local.json"},
	}
}

func (claude) Edit(p *harness.Plan) error {
	if !p.Remove && strings.Contains(os.Getenv("HOME"), " -") { // the launcher is below it
		return errors.New(`Claude Code would take the " -" in your home directory's name for the start of arguments`) //nolint:staticcheck // a name
	}
	return p.EditJSON(func(doc *jsonc.Document, inForce harness.Settings) {
		original := harness.Original(cmp.Or(inForce.Text("env", prefixVariable), os.Getenv(prefixVariable)))
		if original != "" {
			p.Advice = []string{"Commands still go through your own prefix, " + original + "."}
		}
		doc.Set(p.UseLauncher("prefix", original), "env", prefixVariable)
		for _, pattern := range p.LogPatterns {
			doc.Add("Read(/"+pattern+"/**)", "permissions", "allow")
		}
		doc.Add(p.LogDir, "sandbox", "filesystem", "allowWrite")
	})
}

func (claude) Fallback(original string) string {
	if original != "" {
		return execPrefix(original)
	}
	return `case $1 in *'pwd -P >| '*) case $SHELL in *bash* | *zsh*) exec "$SHELL" -c "$1" ;; esac ;; esac
exec bash --norc -c "$1"`
}

// execPrefix is shell code that passes its arguments to the user's own prefix.
// Claude Code reads a prefix as a program and, from the last " -" on, arguments.
func execPrefix(prefix string) string {
	program, args := prefix, ""
	if at := strings.LastIndex(prefix, " -"); at > 0 {
		program, args = prefix[:at], prefix[at:]
	}
	return "exec " + spill.Quote(program) + args + ` "$@"`
}

// Serve gets one shell line, which may be a tool call, a hook, an MCP server or a probe. Only a
// tool call is supervised. It is known by its line's end, and by having a file as standard output.
func (h claude) Serve(ctx context.Context, call harness.Call) (status int, err error) {
	tool, isToolCall := parseToolCall(call.Args)
	argv := argvFor(call, isToolCall)
	if info, err := os.Stdout.Stat(); !isToolCall || err != nil || !info.Mode().IsRegular() {
		return harness.Exec(argv)
	}
	limit := outputLimit(h.Files().Read("."))
	return call.Run(ctx, harness.ToolCall{
		Argv: argv, Command: tool.command, Eval: tool.eval, Session: call.Session(os.Getenv("CLAUDE_CODE_SESSION_ID")),
		// A prefix of the user's own must get the line that it expects.
		AsWritten: tool.eval == nil || call.Original != "" || shell.MayHideStatus(tool.command) && tool.hasCompoundAlias(),
		Limits:    harness.Limits{SuccessBytes: limit, FailureBytes: min(limit, failureBytes)},
	})
}

// outputLimit is how much of a success Claude Code shows, with the bounds that it puts on each setting.
func outputLimit(settings harness.Settings) int {
	if limit := settings.Size(0, "bashOutputMaxChars"); limit > 0 {
		return min(max(limit, 4000), 128_000)
	}
	if limit, err := strconv.Atoi(os.Getenv("BASH_MAX_OUTPUT_LENGTH")); err == nil && limit > 0 {
		return min(limit, successBytes)
	}
	return successBytes
}

// argvFor is what Claude Code would have run. The line stays whole, since its end is what makes a `cd` last.
func argvFor(call harness.Call, isToolCall bool) []string {
	switch program := os.Getenv("SHELL"); {
	case call.Original != "":
		return slices.Concat(plainShell(execPrefix(call.Original)), []string{"sh"}, call.Args)
	case len(call.Args) != 1:
		return slices.Concat(plainShell(`exec "$@"`), []string{"sh"}, call.Args)
	case !isToolCall && os.Getenv("CLAUDE_PROJECT_DIR") != "": // only hooks and MCP servers get that variable
		return plainShell(call.Args[0])
	case strings.Contains(filepath.Base(program), "bash") || strings.Contains(filepath.Base(program), "zsh"):
		return []string{program, "-c", call.Args[0]}
	}
	return []string{"bash", "-c", call.Args[0]}
}

// plainShell runs a line in /bin/sh with no start-up file, as Claude Code runs a hook. It uses
// bash if a variable has an odd name, since an MCP server may need that and dash would drop it.
func plainShell(line string) []string {
	plain := regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*=`)
	if _, err := os.Stat("/bin/bash"); err == nil && slices.ContainsFunc(os.Environ(), func(v string) bool { return !plain.MatchString(v) }) {
		return []string{"/bin/bash", "--norc", "--posix", "-c", line}
	}
	return []string{"/bin/sh", "-c", line}
}
