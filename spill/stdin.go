package spill

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"spillway/spill/control"
	"spillway/spill/terminal"
)

// sendTime is how long a job may leave what is sent to it unread, once its input is full.
const sendTime = 2 * time.Second

// commandInput is our end of a command's standard input: a pipe or, with a screen, a terminal.
type commandInput struct {
	file   *os.File
	screen *screen
	// turn is held by whoever writes.
	turn    chan struct{}
	midLine bool
	// closed is set once a pipe was closed, or the command has ended.
	closed chan struct{}
	close  func()
}

func newCommandInput(file *os.File) *commandInput {
	in := &commandInput{file: file, turn: make(chan struct{}, 1), closed: make(chan struct{})}
	in.close = sync.OnceFunc(func() {
		if close(in.closed); in.screen == nil { // a terminal is also the command's output
			in.file.Close()
		}
	})
	return in
}

// feed writes a command's first input in the background, and then ends the input unless that is to stay open.
func (in *commandInput) feed(first io.Reader, staysOpen bool) {
	go func() {
		fed, _ := io.Copy(writerTo(func(p []byte) error { // a command need not read its input
			in.turn <- struct{}{}
			defer func() { <-in.turn }()
			return in.write(in.typed(string(p)), time.Time{})
		}), first)
		if !staysOpen && (fed > 0 || in.screen == nil) {
			in.turn <- struct{}{}
			defer func() { <-in.turn }()
			_ = in.end(time.Time{})
		}
	}()
}

// writerTo is a writer that takes all of its bytes or fails.
type writerTo func(p []byte) error

func (f writerTo) Write(p []byte) (int, error) {
	if err := f(p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// send takes a nil commandInput too. With no terminal to turn ctrl-c into a signal, it calls signal itself.
func (in *commandInput) send(input control.Input, signal func(syscall.Signal)) error {
	keys, err := in.pressed(input.Keys)
	if err != nil {
		return err
	}
	if in == nil || in.screen == nil {
		var interrupts, ends bool
		keys, interrupts = strings.CutSuffix(keys, terminal.Interrupt)
		keys, ends = strings.CutSuffix(keys, terminal.EndOfFile)
		if input.EOF = input.EOF || ends; interrupts {
			defer signal(syscall.SIGINT)
		}
		if keys = strings.ReplaceAll(keys, terminal.Enter, "\n"); strings.Contains(keys, "\x1b") {
			return errors.New("only a terminal has that key: start the job with --tty, or the field tty")
		}
	}
	if len(input.Text) == 0 && keys == "" && !input.EOF {
		return nil
	}
	deadline := time.Now().Add(sendTime)
	if err := in.takeTurn(); err != nil {
		return err
	}
	defer func() { <-in.turn }()
	if err := in.write(in.typed(string(input.Text))+keys, deadline); err != nil || !input.EOF {
		return err
	}
	return in.end(deadline)
}

func (in *commandInput) takeTurn() error {
	if in == nil {
		return errors.New("the job takes no input: start it with --tty or --input, or the field tty or input")
	}
	select {
	case <-in.closed:
		return errors.New("the job's input has been closed")
	default:
	}
	select {
	case in.turn <- struct{}{}:
		return nil
	case <-time.After(sendTime):
		return errors.New("nothing was sent, because the job has not yet read its earlier input")
	}
}

func (in *commandInput) pressed(names []string) (keys string, err error) {
	applicationForm := in != nil && in.screen != nil && in.screen.ApplicationKeys()
	for _, name := range names {
		key, err := terminal.Key(name, applicationForm)
		if err != nil {
			return "", err
		}
		keys += key
	}
	return keys, nil
}

func (in *commandInput) typed(text string) string {
	if in.screen == nil {
		return text
	}
	return terminal.Typed(text, terminal.StateOf(in.file).ByLine)
}

func (in *commandInput) write(text string, deadline time.Time) error {
	_ = in.file.SetWriteDeadline(deadline) // if the file is closed, the write says so
	n, err := in.file.WriteString(text)
	if n > 0 {
		in.midLine = text[n-1] >= ' '
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("only the first %d of %d bytes were sent, because the job does not read its input", n, len(text))
	case err != nil:
		return errors.New("the job has closed its input")
	}
	return nil
}

// end closes a pipe. A terminal stays open, and its end-of-file key means that only at the start of a line.
func (in *commandInput) end(deadline time.Time) error {
	if in.screen == nil {
		in.close()
		return nil
	}
	if in.midLine && terminal.StateOf(in.file).ByLine {
		return in.write(terminal.EndOfFile+terminal.EndOfFile, deadline)
	}
	return in.write(terminal.EndOfFile, deadline)
}

// answerQuery is the screen's keyboard. An answer that the command has no room for is dropped.
func (in *commandInput) answerQuery(answer []byte) {
	select {
	case in.turn <- struct{}{}:
		defer func() { <-in.turn }()
		midLine := in.midLine
		_ = in.write(string(answer), time.Now().Add(10*time.Millisecond))
		in.midLine = midLine
	case <-time.After(10 * time.Millisecond):
	}
}
