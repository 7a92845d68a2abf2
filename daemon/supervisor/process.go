package supervisor

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"spillway/daemon/deliver"
	"spillway/daemon/launch"
	"spillway/spill"
	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/spill/proc"
)

// Command is the hidden command under which the program calls Main.
const Command = "__supervise"

// A supervisor process reads one order and writes one answer, on these descriptors.
// They are gobs, because arguments and output need not be UTF-8.
const (
	orderFD = 3 + iota
	answerFD
	firstExtraFD
)

type order struct {
	Task
	// A gob leaves out a pointer to false, so these two settings travel beside their request.
	Spills, Redacts bool
	Tethered        bool
	// Drain, if set, is what to do in place of running the command.
	Drain *drainOrder
}

// drainOrder is a spill.Leftover. Its pipes, and then its side record if it has one, are the extra descriptors.
type drainOrder struct {
	Run   history.Run
	Side  *logdir.Key
	Pipes int
}

type answer struct {
	Result spill.Result
	// Stages is those of Result, as JSON, because a gob would also leave out a pointer to an exit code of 0.
	Stages   []byte
	Delivery spill.Delivery
	Error    string
	Refused  bool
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
func Start(ctx context.Context, t Task, p Process) (spill.Result, error) {
	if err := t.Check(); err != nil {
		return spill.Result{}, err
	}
	t.Target.Revive(ctx)
	a, err := p.ask(ctx, order{Task: t, Tethered: p.Tethered}, nil)
	return a.Result, err
}

func handOff(t Task, left spill.Leftover) (spill.Delivery, error) {
	drain, files := &drainOrder{Run: left.Run, Pipes: len(left.Pipes)}, left.Pipes
	if left.Side != nil {
		drain.Side, files = &left.Side.Key, append(files, left.Side.File)
	}
	a, err := Process{}.ask(context.Background(), order{Task: t, Drain: drain}, files)
	return a.Delivery, err
}

func (p Process) ask(ctx context.Context, o order, extra []*os.File) (a answer, err error) {
	orders, ordering, err := os.Pipe()
	if err != nil {
		return a, err
	}
	defer ordering.Close()
	answers, answering, err := os.Pipe()
	if err != nil {
		return a, errors.Join(err, orders.Close())
	}
	defer answers.Close()
	cmd := &exec.Cmd{
		Path: launch.Self, Args: []string{"spillway", Command}, Env: p.Env,
		ExtraFiles:  append([]*os.File{orders, answering}, extra...),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if p.Stdin != nil {
		cmd.Stdin = p.Stdin
	}
	err = cmd.Start()
	orders.Close()
	answering.Close()
	if err != nil {
		return a, fmt.Errorf("cannot start a supervisor: %w", err)
	}
	go func() { _ = cmd.Wait() }()

	defer context.AfterFunc(ctx, func() {
		if !p.Tethered {
			answers.Close()
		}
		if !errors.Is(context.Cause(ctx), ErrLeave) {
			_ = cmd.Process.Signal(proc.SignalOf(ctx))
		}
	})()
	if err = o.write(ordering); err == nil {
		a, err = readAnswer(answers)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return a, context.Cause(ctx)
	case err != nil:
		return a, errors.New("the command's supervisor was killed; `spillway log list` shows what it had saved")
	case a.Refused:
		return a, refusal{errors.New(a.Error)}
	case a.Error != "":
		return a, errors.New(a.Error)
	}
	return a, nil
}

func (o order) write(to io.Writer) error {
	o.Spills, o.Redacts = o.Spec.Spills(), o.Spec.Redacts()
	return gob.NewEncoder(to).Encode(o)
}

func readOrder(from io.Reader) (o order, err error) {
	err = gob.NewDecoder(from).Decode(&o)
	o.Spec.Spill, o.Spec.Redact = new(o.Spills), new(o.Redacts)
	return o, err
}

func (a answer) write(to io.Writer) error {
	a.Stages, _ = json.Marshal(a.Result.Stages) // the type always encodes
	a.Result.Stages = nil
	return gob.NewEncoder(to).Encode(a)
}

func readAnswer(from io.Reader) (a answer, err error) {
	if err = gob.NewDecoder(from).Decode(&a); err == nil {
		err = json.Unmarshal(a.Stages, &a.Result.Stages)
	}
	return a, err
}

// inherited takes a descriptor from our parent, and keeps it from our children.
func inherited(fd int, name string) *os.File {
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), name)
}

// Main is the main function of the process that Start starts.
func Main(ctx context.Context) error {
	orders, answers := inherited(orderFD, "orders"), inherited(answerFD, "answers")
	o, err := readOrder(orders)
	if err != nil {
		return fmt.Errorf("%s is for spillway's own use: %w", Command, err)
	}
	left := o.Drain.leftover()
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
		launch.CloseInherited(firstExtraFD) // they are the daemon's, not the caller's
	}
	send := func(a answer) error {
		untether()
		defer answers.Close()
		return a.write(answers)
	}
	if o.Drain != nil {
		spill.Drain(left, o.Spec, deliver.To(o.Target), func(d spill.Delivery) { _ = send(answer{Delivery: d}) })
		return nil
	}
	if err := o.run(ctx, os.Stdin, nil, func(result spill.Result) error { return send(answer{Result: result}) }); err != nil {
		return send(answer{Error: err.Error(), Refused: errors.Is(err, ErrRefused)})
	}
	return nil
}

func (d *drainOrder) leftover() (left spill.Leftover) {
	if d == nil {
		return left
	}
	left.Run = d.Run
	for i := range d.Pipes {
		left.Pipes = append(left.Pipes, inherited(firstExtraFD+i, "pipe"))
	}
	if d.Side != nil {
		left.Side = &logdir.SideWriter{Key: *d.Side, File: inherited(firstExtraFD+d.Pipes, "side record")}
	}
	return left
}
