package supervisor

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"spillway/daemon/deliver"
	"spillway/daemon/launch"
	"spillway/spill"
	"spillway/spill/logdir"
	"spillway/spill/proc"
)

// Command is the hidden command under which the program calls Main.
const Command = "__supervise"

// Main is the main function of a supervisor's own process.
func Main(ctx context.Context) error {
	orders, reports, err := takePipes()
	if err != nil {
		return fmt.Errorf("%s is for spillway's own use: %w", Command, err)
	}
	decoder := gob.NewDecoder(orders)
	o, err := readOrder(decoder)
	if err != nil {
		return err
	}
	left := o.Keep.leftover()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	orphaned, parentGone := context.WithCancel(ctx)
	defer parentGone()
	parent := parent{reports: reports, encoder: gob.NewEncoder(reports), untether: context.AfterFunc(orphaned, cancel)}
	events := make(chan spill.Event)
	if o.Tethered {
		go func() {
			receiveEvents(decoder, events)
			parentGone()
			close(events)
		}()
	} else {
		launch.CloseInherited(firstExtraFD) // they are the daemon's, not the caller's
	}
	if o.Keep != nil {
		spill.Keep(proc.UntilSignal(ctx), left, o.Spec, deliver.To(o.Target), func(kept spill.Kept) { _ = parent.answer(report{Kept: kept}) })
		return nil
	}
	if err := o.run(proc.UntilSignal(ctx), parent.caller(o, events)); err != nil {
		return parent.answer(report{Error: err.Error(), Refused: errors.Is(err, ErrRefused)})
	}
	return nil
}

// takePipes moves the two pipes off the standard outputs, which it points at /dev/null.
func takePipes() (orders, reports *os.File, err error) {
	if mode, _ := unix.FcntlInt(orderFD, unix.F_GETFL, 0); mode&unix.O_ACCMODE != unix.O_RDONLY {
		return nil, nil, errors.New("there is no order to read")
	}
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, nil, err
	}
	defer null.Close()
	take := func(fd int, name string) (*os.File, error) {
		moved, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, firstExtraFD)
		if err != nil {
			return nil, err
		}
		return os.NewFile(uintptr(moved), name), unix.Dup3(int(null.Fd()), fd, 0)
	}
	if orders, err = take(orderFD, "orders"); err != nil {
		return nil, nil, err
	}
	reports, err = take(reportFD, "reports")
	return orders, reports, err
}

func receiveEvents(from *gob.Decoder, events chan<- spill.Event) {
	for {
		var event spill.Event
		if from.Decode(&event) != nil {
			return
		}
		events <- event
	}
}

// parent is the process that started this one. Any goroutine may report to it.
type parent struct {
	reports *os.File
	encoder *gob.Encoder
	// untether lets the command outlive the parent.
	untether func() bool
}

func (p parent) answer(r report) error {
	p.untether()
	defer p.reports.Close()
	return r.writeAnswer(p.encoder)
}

// Write is the echo.
func (p parent) Write(text []byte) (int, error) {
	return len(text), report{Kind: echoReport, Text: string(text)}.write(p.encoder)
}

// caller stands for the parent's. A report can only fail once the parent has died or had its answer, so it is dropped.
func (p parent) caller(o order, events <-chan spill.Event) spill.Caller {
	caller := spill.Caller{
		Stdin: os.Stdin, Events: events, LetGo: letGo,
		Suspend: func() { _ = report{Kind: suspendReport}.write(p.encoder) },
		Reply:   func(result spill.Result) error { return p.answer(report{Result: result}) },
	}
	if o.Echoes {
		caller.Echo = p
	}
	if o.Tails {
		caller.Tail = func(text string) { _ = report{Kind: tailReport, Text: text}.write(p.encoder) }
	}
	return caller
}

// letGo closes the descriptors that we had only for the command to inherit. A reader or a lock may be waiting for that.
func letGo() {
	launch.CloseInherited(firstExtraFD)
	_ = unix.Dup3(reportFD, unix.Stdin, 0) // takePipes left /dev/null there
}

func (d *keepOrder) leftover() (left spill.Leftover) {
	if d == nil {
		return left
	}
	left.Run, left.Survivors = d.Run, d.Survivors
	for i := range d.Pipes {
		_ = syscall.SetNonblock(firstExtraFD+i, true) // it then takes a deadline
		left.Pipes = append(left.Pipes, inherited(firstExtraFD+i, "pipe"))
	}
	if d.Side != nil {
		left.Side = &logdir.SideWriter{Key: *d.Side, File: inherited(firstExtraFD+d.Pipes, "side record")}
	}
	return left
}

// inherited takes a descriptor from our parent, and keeps it from our children.
func inherited(fd int, name string) *os.File {
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), name)
}
