package wrap

import (
	"context"
	"os"

	"golang.org/x/term"

	"spillway/spill"
)

// What opencode shows whole by default.
const (
	openCodeBytes = 50 << 10
	openCodeLines = 2000
)

// openCode is the shell. The tool calls it with -c and a command; a terminal or a user's own `!` line has other arguments.
func (c Call) openCode(ctx context.Context) (status int, err error) {
	argv := append([]string{c.Chain}, c.Args...)
	if len(c.Args) != 2 || c.Args[0] != "-c" || term.IsTerminal(int(os.Stdout.Fd())) {
		return become(argv)
	}
	settings := c.settings()
	shown := settings.Size(openCodeBytes, "tool_output", "max_bytes")
	// opencode does not tell the model how a command ended.
	return c.supervise(ctx, spill.Spec{Argv: argv, Label: c.Args[1], Output: spill.Output{
		Budget: budget(shown), Whole: shown, MaxLines: settings.Size(openCodeLines, "tool_output", "max_lines"),
	}}, true)
}
