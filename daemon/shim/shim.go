// Package shim connects a supervisor to a daemon's folders and index, and runs it
// in this process or in one of its own. The CLI, the MCP server and the daemon
// all run commands through here.
package shim

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"spillway/daemon/api"
	"spillway/daemon/client"
	"spillway/daemon/launch"
	"spillway/spill"
	"spillway/store"
)

// The hidden commands under which this program is its own helper.
const (
	SuperviseCommand = "__supervise"
	AbandonCommand   = "__abandon"
)

// ErrRefused marks a request that was refused before anything ran.
var ErrRefused = errors.New("refused")

type refusal struct{ error }

func (refusal) Is(target error) bool { return target == ErrRefused }

// Request is a command, and where its logs go.
type Request struct {
	Spec   spill.Spec
	Target launch.Target
}

// Check refuses a request that is malformed.
func (r Request) Check() error {
	if err := cmp.Or(r.Spec.Check(), store.CheckSubject(r.Spec.Subject), checkProject(r.Target)); err != nil {
		return refusal{err}
	}
	return nil
}

// checkProject refuses a project that the daemon does not know, whose logs it would never adopt.
// It asks only if the project's limits are not published, and no answer is no refusal.
func checkProject(t launch.Target) error {
	if t.Project == "" || t.Project == api.DefaultProject {
		return nil
	}
	if err := store.CheckProjectName(t.Project); err != nil {
		return err
	}
	if _, published := t.Home.Logs(t.Project).Published(); published || t.Guest() {
		return nil
	}
	if t.Home.Fresh() {
		return store.NoProject(t.Project)
	}
	ctx, cancel := context.WithTimeout(context.Background(), launch.Patience)
	defer cancel()
	c := t.Client()
	defer c.Close()
	if _, err := client.Call(ctx, c, api.GetStatus, api.Empty{}); errors.Is(err, api.NotFound) {
		return err
	}
	return nil
}

// Run supervises a command in this process, which must have nothing else to do.
// It passes our signals on to the command, and returns when that has ended.
func Run(ctx context.Context, r Request, stdin *os.File, echo *[2]io.Writer, reply func(spill.Result) error) error {
	if err := r.Check(); err != nil {
		return err
	}
	if err := r.Spec.Enter(); err != nil {
		return refusal{err}
	}
	ctx = UntilSignal(ctx)
	return spill.Run(ctx, r.Spec, newHost(r.Target), spill.Process{
		Stdin: stdin, Guard: AbandonCommand, Echo: echo,
		Reply: func(result spill.Result) error {
			r.Target.NoAutostart = true // a hand-off after the reply has nobody to show its pointer to
			return reply(result)
		},
		HandOff: func(pipes []*os.File) (string, error) { return handOff(r, pipes) },
	})
}

// Capture saves and previews a stream in this process.
func Capture(from io.Reader, out spill.Output, target launch.Target) (spill.Spilled, error) {
	if err := cmp.Or(out.Check(), store.CheckSubject(out.Subject), checkProject(target)); err != nil {
		return spill.Spilled{}, err
	}
	out.Dir = cmp.Or(out.Dir, os.Getenv(spill.DirVariable))
	cwd, _ := syscall.Getwd()
	return spill.Capture(from, out, cwd, newHost(target))
}

// UntilSignal ends a context at the first signal that asks a program to stop.
// One that our parent ignores, as nohup does, stays ignored.
func UntilSignal(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	signals := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	go func() {
		sig, _ := (<-signals).(syscall.Signal)
		cancel(spill.Signalled{Signal: sig})
	}()
	return ctx
}
