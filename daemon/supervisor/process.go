package supervisor

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"spillway/daemon/launch"
	"spillway/spill"
	"spillway/spill/proc"
)

// ErrLeave is a cause for a context's end that gives up on the reply and leaves the command running.
// Under a tethered supervisor, one that may become a job then does so at once.
var ErrLeave = errors.New("left running")

// ErrNoRoom marks an error of Process.Reserve. The command has run.
var ErrNoRoom = errors.New("there is no room for the reply")

// Process says how to start a supervisor.
type Process struct {
	// Env is nil for ours.
	Env []string
	// Tethered stops the command if we die before its reply, and still takes the
	// reply after ctx has ended. Otherwise a reply that we miss is saved as a log.
	Tethered bool
	// Reserve, if set, is told the size of a long reply before that is taken. It may wait for memory. If it fails, the reply is missed.
	Reserve func(bytes int) error
}

// Start runs a command with no input under a supervisor of its own, and returns its reply.
// When ctx ends before that, the command is stopped.
func Start(ctx context.Context, t Task, p Process) (spill.Result, error) {
	if err := t.Check(); err != nil {
		return spill.Result{}, err
	}
	t.Target.Revive(ctx)
	answer, err := p.ask(ctx, order{Task: t}, spill.Caller{}, nil)
	return answer.Result, err
}

// run is Task.run in a process of its own. It returns at the reply.
func (p Process) run(ctx context.Context, t Task, caller spill.Caller) error {
	answer, err := p.ask(ctx, order{Task: t, Echoes: caller.Echo != nil, Tails: caller.Tail != nil}, caller, nil)
	if err != nil {
		return err
	}
	return caller.Reply(answer.Result)
}

func (t Task) handOff(left spill.Leftover) (spill.Kept, error) {
	keep, files := &keepOrder{Run: left.Run, Pipes: len(left.Pipes), Survivors: left.Survivors}, left.Pipes
	if left.Side != nil {
		keep.Side, files = &left.Side.Key, append(files, left.Side.File)
	}
	t.Spec.Stdin = ""
	answer, err := Process{}.ask(context.Background(), order{Task: t, Keep: keep}, spill.Caller{}, files)
	return answer.Kept, err
}

// ask starts a supervisor, connects it to the caller, and returns its answer.
func (p Process) ask(ctx context.Context, o order, caller spill.Caller, extra []*os.File) (answer report, err error) {
	process, orders, reports, err := p.start(caller.Stdin, extra)
	if err != nil {
		return answer, fmt.Errorf("cannot start a supervisor: %w", err)
	}
	defer orders.Close()
	defer reports.Close()
	encoder, ordered := gob.NewEncoder(orders), make(chan struct{})
	defer context.AfterFunc(ctx, func() {
		if !p.Tethered {
			reports.Close()
		}
		if !errors.Is(context.Cause(ctx), ErrLeave) {
			_ = process.Signal(proc.SignalOf(ctx))
		} else if <-ordered; p.Tethered {
			_ = encoder.Encode(spill.Event{Left: true}) // it may have answered by now
		}
	})()
	o.Tethered = p.Tethered
	err = o.write(encoder)
	if close(ordered); err == nil {
		if caller.Events != nil {
			go sendEvents(encoder, caller.Events)
		}
		answer, err = p.awaitAnswer(gob.NewDecoder(reports), caller)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return answer, context.Cause(ctx)
	case errors.Is(err, ErrNoRoom):
		return answer, err
	case err != nil:
		return answer, errors.New("the command's supervisor was killed; `spillway log list` shows what it had saved")
	case answer.Refused:
		return answer, refusal{errors.New(answer.Error)}
	case answer.Error != "":
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

// start returns a new process that runs Main, and our ends of its two pipes.
func (p Process) start(stdin *os.File, extra []*os.File) (process *os.Process, orders, reports *os.File, err error) {
	theirOrders, orders, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, err
	}
	defer theirOrders.Close()
	reports, theirReports, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, errors.Join(err, orders.Close())
	}
	defer theirReports.Close()
	cmd := &exec.Cmd{
		Path: launch.Self, Args: []string{"spillway", Command}, Env: p.Env,
		Stdout: theirReports, Stderr: theirOrders, ExtraFiles: extra,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if stdin != nil {
		cmd.Stdin = stdin
	}
	if err := cmd.Start(); err != nil {
		return nil, nil, nil, errors.Join(err, orders.Close(), reports.Close())
	}
	go func() { _ = cmd.Wait() }()
	return cmd.Process, orders, reports, nil
}

func sendEvents(to *gob.Encoder, events <-chan spill.Event) {
	for event := range events {
		if to.Encode(event) != nil {
			return
		}
	}
}

func (p Process) awaitAnswer(from *gob.Decoder, caller spill.Caller) (report, error) {
	var stdout, stderr strings.Builder
	for {
		switch r, err := readReport(from); {
		case err != nil:
			return r, err
		case r.Kind == answerReport:
			r.Result.Stdout += stdout.String()
			r.Result.Stderr += stderr.String()
			return r, nil
		case r.Kind == sizesReport:
			if p.Reserve != nil {
				if err := p.Reserve(r.StdoutSize + r.StderrSize); err != nil {
					return report{}, fmt.Errorf("%w: %w", ErrNoRoom, err)
				}
			}
			stdout.Grow(r.StdoutSize)
			stderr.Grow(r.StderrSize)
		case r.Kind == stdoutReport:
			stdout.WriteString(r.Text)
		case r.Kind == stderrReport:
			stderr.WriteString(r.Text)
		case r.Kind == echoReport:
			_, _ = io.WriteString(caller.Echo, r.Text) // if that fails, so does the reply
		case r.Kind == tailReport:
			caller.Tail(r.Text)
		case r.Kind == suspendReport:
			caller.Suspend()
		}
	}
}
