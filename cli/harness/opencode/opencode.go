// Package opencode wraps opencode's shell tool, by making a launcher its shell.
package opencode

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"golang.org/x/term"

	"spillway/cli/harness"
	"spillway/cli/harness/jsonc"
	"spillway/spill"
)

// What opencode shows whole by default.
const maxBytes, maxLines = 50 << 10, 2000

// New returns the harness.
func New() harness.Wrapper { return openCode{} }

type openCode struct{}

func (openCode) Files() harness.Files {
	return harness.Files{
		UserDir:    filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config")), "opencode"),
		User:       []string{"config.json", "opencode.json", "opencode.jsonc"},
		Repository: []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
		Usual:      "opencode.json",
	}
}

func (openCode) Edit(p *harness.Plan) error {
	return p.EditJSON(func(doc *jsonc.Document, inForce harness.Settings) {
		// opencode adds $schema to a file that lacks it, and --remove could then never delete the file.
		if len(doc.Get().(map[string]any)) == 0 {
			doc.Set("https://opencode.ai/config.json", "$schema")
		}
		// The launcher bears the shell's name, since opencode tells the model that name and picks arguments by it.
		shell := toolShell(harness.Original(cmp.Or(inForce.Text("shell"), p.Shell)))
		doc.Set(p.UseLauncher(filepath.Base(shell), shell), "shell")
		// A bare action, such as "ask", is short for {"*": "ask"}. Spell it out, or our rules would replace it.
		for _, path := range [][]string{{"permission"}, {"permission", "external_directory"}} {
			if action := inForce.Text(path...); action != "" {
				doc.Set(map[string]string{"*": action}, path...)
			}
		}
		for _, pattern := range p.LogPatterns {
			if rule := []string{"permission", "external_directory", pattern + "/*"}; doc.Get(rule...) == nil {
				doc.Set("allow", rule...)
			}
		}
	})
}

// toolShell is the shell that opencode would give its tool, if the user had chosen this one.
func toolShell(chosen string) string {
	for _, shell := range []string{chosen, "bash"} {
		if path, err := exec.LookPath(shell); err == nil && !slices.Contains([]string{"fish", "nu"}, filepath.Base(shell)) {
			return path
		}
	}
	return "/bin/sh"
}

func (openCode) Fallback(shell string) string { return "exec " + spill.Quote(shell) + ` "$@"` }

// Serve supervises a tool call, which comes as -c and a command. opencode's terminal and a user's own `!` line have other arguments.
func (h openCode) Serve(ctx context.Context, call harness.Call) (status int, err error) {
	argv := append([]string{call.Original}, call.Args...)
	if len(call.Args) != 2 || call.Args[0] != "-c" || term.IsTerminal(int(os.Stdout.Fd())) {
		return harness.Exec(argv)
	}
	settings := h.Files().Read(".")
	limit := settings.Size(maxBytes, "tool_output", "max_bytes")
	return call.Run(ctx, harness.ToolCall{
		Argv: argv, Command: call.Args[1], PrintStatus: true,
		// opencode tells only its plugins which conversation a call is from, and with a plugin it waits for npm at its start.
		Session: call.Session(""),
		Limits:  harness.Limits{SuccessBytes: limit, FailureBytes: limit, Lines: settings.Size(maxLines, "tool_output", "max_lines")},
	})
}
