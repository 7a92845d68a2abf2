// Package wrap is what a harness runs once it is set up: a wrapper around its shell, or a hook after it.
//
// Wrapped must never be worse than unwrapped. A call that is not recognised, or
// that Spillway cannot take, becomes the process that the harness would have run.
package wrap

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"spillway/cli/setup"
	"spillway/daemon/launch"
	"spillway/daemon/shim"
	"spillway/spill"
)

// margin is kept out of a preview's budget, for the exit status and a notice about background processes.
const margin = 400

// Call is one call from a harness.
type Call struct {
	Harness setup.Harness
	// Chain is what the harness would have run, if its settings said.
	Chain string
	Args  []string
	// Target says where logs go, and whose they are.
	Target func() (t launch.Target, subject string, err error)
	Warn   func(format string, args ...any)
}

// Serve handles the call and returns its exit status, unless it replaces this process.
func (c Call) Serve(ctx context.Context) (status int, err error) {
	switch c.Harness {
	case setup.Claude:
		return c.claude(ctx)
	case setup.OpenCode:
		return c.openCode(ctx)
	case setup.Gemini:
		if err := c.gemini(ctx, os.Stdin, os.Stdout); err != nil {
			c.Warn("left the output to Gemini CLI: %v", err)
		}
		return 0, nil
	}
	return 0, fmt.Errorf("no wrapper for %q: run `spillway setup` again", c.Harness)
}

// settings are the harness's own, read at each call so that a changed limit counts at once.
func (c Call) settings() setup.Settings {
	cwd, _ := os.Getwd()
	return c.Harness.Settings(cwd)
}

// budget is the size of a preview, for a harness that shows at most so much of a failure.
func budget(shown int) int { return max(1, min(spill.DefaultBudget, shown)-margin) }

// supervise runs a tool call exactly once, with both streams in order, and prints its reply.
func (c Call) supervise(ctx context.Context, spec spill.Spec, sayStatus bool) (status int, err error) {
	request := shim.Request{Spec: spec}
	request.Spec.Merge = true
	if request.Target, request.Spec.Subject, err = c.Target(); err == nil {
		request.Target.Revive(ctx)
		out := &lineWriter{to: os.Stdout}
		replied := false
		err = shim.Run(ctx, request, os.Stdin, &[2]io.Writer{out, out}, func(r spill.Result) error {
			replied, status = true, r.Status
			_, _ = io.WriteString(out, r.Stdout)
			out.line(r.Stderr) // with the streams merged, only notices of ours
			if sayStatus && status != 0 {
				out.line(fmt.Sprintf("[exit status %d]\n", status))
			}
			return out.err
		})
		// Run replies whenever it has tried to start the command.
		if replied {
			return status, nil
		}
	}
	c.Warn("running this unwrapped: %v", err)
	return become(spec.Argv)
}

// become replaces this process.
func become(argv []string) (status int, err error) {
	path, err := exec.LookPath(argv[0])
	if err == nil {
		err = syscall.Exec(path, argv, os.Environ())
	}
	return 0, fmt.Errorf("cannot run %s: %w", argv[0], err)
}

// lineWriter knows whether its output ends a line.
type lineWriter struct {
	to      io.Writer
	midLine bool
	err     error
}

func (w *lineWriter) Write(p []byte) (n int, err error) {
	if len(p) > 0 && w.err == nil {
		n, w.err = w.to.Write(p)
		w.midLine = p[len(p)-1] != '\n'
	}
	return n, w.err
}

// line starts text, if there is any, on a line of its own.
func (w *lineWriter) line(text string) {
	if w.midLine && text != "" {
		text = "\n" + text
	}
	_, _ = io.WriteString(w, text)
}
