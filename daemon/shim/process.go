package shim

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"spillway/daemon/launch"
	"spillway/spill"
)

// A supervisor process reads one order and writes one answer, on these descriptors.
// They are gobs, because arguments and output need not be UTF-8.
const (
	orderFD = 3 + iota
	answerFD
	firstPipeFD
)

type order struct {
	Request
	Tethered bool
	// Pipes, if not 0, counts the pipes to drain in place of running a command.
	Pipes int
}

type answer struct {
	Result  spill.Result
	Error   string
	Refused bool
}

// ErrLeave is a cause for a context's end that gives up on the reply and leaves the command running.
var ErrLeave = errors.New("left running")

// Process says how to start a supervisor.
type Process struct {
	// Stdin is nil for none.
	Stdin *os.File
	// Env is nil for ours.
	Env []string
	// Tethered stops the command if we die before its reply, and still takes the
	// reply after ctx has ended. Otherwise a reply that we miss is saved as a log.
	Tethered bool
}

// Start runs a command under a supervisor of its own, and returns its reply.
// When ctx ends before that, the command is stopped.
func Start(ctx context.Context, r Request, p Process) (spill.Result, error) {
	if err := r.Check(); err != nil {
		return spill.Result{}, err
	}
	return p.ask(ctx, order{Request: r, Tethered: p.Tethered}, nil)
}

func handOff(r Request, pipes []*os.File) (pointer string, err error) {
	result, err := Process{}.ask(context.Background(), order{Request: r, Pipes: len(pipes)}, pipes)
	return result.BackgroundArtifact, err
}

func (p Process) ask(ctx context.Context, o order, pipes []*os.File) (spill.Result, error) {
	orders, ordering, err := os.Pipe()
	if err != nil {
		return spill.Result{}, err
	}
	defer ordering.Close()
	answers, answering, err := os.Pipe()
	if err != nil {
		return spill.Result{}, errors.Join(err, orders.Close())
	}
	defer answers.Close()
	cmd := &exec.Cmd{
		Path: launch.Self, Args: []string{"spillway", SuperviseCommand}, Env: p.Env,
		ExtraFiles:  append([]*os.File{orders, answering}, pipes...),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if p.Stdin != nil {
		cmd.Stdin = p.Stdin
	}
	err = cmd.Start()
	orders.Close()
	answering.Close()
	if err != nil {
		return spill.Result{}, fmt.Errorf("cannot start a supervisor: %w", err)
	}
	go func() { _ = cmd.Wait() }()

	defer context.AfterFunc(ctx, func() {
		if !p.Tethered {
			answers.Close()
		}
		if errors.Is(context.Cause(ctx), ErrLeave) {
			return
		}
		cause, ok := errors.AsType[spill.Signalled](context.Cause(ctx))
		if !ok {
			cause.Signal = syscall.SIGTERM
		}
		_ = cmd.Process.Signal(cause.Signal)
	})()
	var a answer
	if err = gob.NewEncoder(ordering).Encode(o); err == nil {
		err = gob.NewDecoder(answers).Decode(&a)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return a.Result, context.Cause(ctx)
	case err != nil:
		return a.Result, errors.New("the command's supervisor was killed; `spillway log list` shows what it had saved")
	case a.Refused:
		return a.Result, refusal{errors.New(a.Error)}
	case a.Error != "":
		return a.Result, errors.New(a.Error)
	}
	return a.Result, nil
}

// Supervise is the main function of the process that Start starts.
func Supervise(ctx context.Context) error {
	syscall.CloseOnExec(orderFD)
	syscall.CloseOnExec(answerFD)
	orders, answers := os.NewFile(orderFD, "orders"), os.NewFile(answerFD, "answers")
	var o order
	if err := gob.NewDecoder(orders).Decode(&o); err != nil {
		return fmt.Errorf("%s is for spillway's own use: %w", SuperviseCommand, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	orphaned, release := context.WithCancel(ctx)
	defer release()
	untether := context.AfterFunc(orphaned, cancel)
	if o.Tethered {
		go func() {
			_, _ = io.Copy(io.Discard, orders)
			release()
		}()
	} else {
		launch.CloseInherited(firstPipeFD + o.Pipes) // they are the daemon's, not the caller's
	}
	send := func(a answer) error {
		untether()
		defer answers.Close()
		return gob.NewEncoder(answers).Encode(a)
	}
	if o.Pipes > 0 {
		drain(o, func(pointer string) { _ = send(answer{Result: spill.Result{BackgroundArtifact: pointer}}) })
		return nil
	}
	err := Run(ctx, o.Request, os.Stdin, nil, func(result spill.Result) error { return send(answer{Result: result}) })
	if err != nil {
		return send(answer{Error: err.Error(), Refused: errors.Is(err, ErrRefused)})
	}
	return nil
}

func drain(o order, ready func(pointer string)) {
	pipes := make([]*os.File, o.Pipes)
	for i := range pipes {
		syscall.CloseOnExec(firstPipeFD + i)
		pipes[i] = os.NewFile(uintptr(firstPipeFD+i), "pipe")
	}
	spill.Drain(pipes, o.Spec, newHost(o.Target), ready)
}
