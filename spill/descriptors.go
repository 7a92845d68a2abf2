package spill

import (
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"spillway/spill/logdir"
	"spillway/spill/proc"
	"spillway/spill/terminal"
)

// openDescriptors connects the command's input and its outputs, and returns its ends of them. With Merge, stderr holds only our notices.
func (s *supervisor) openDescriptors() (theirs proc.Streams, err error) {
	var stdout, stderr []io.Writer
	s.stdout, stdout = s.addStream(logdir.Stdout, 1)
	s.stderr, stderr = s.addStream(logdir.Stderr, count(!s.spec.Merge))
	if s.caller.Echo != nil {
		s.stdout.echo.limit = s.spec.Budget() / 4
	}
	if s.spec.TTY {
		return s.openTerminal(stdout[0])
	}
	if theirs.Stdin, err = s.openInput(); err != nil {
		return theirs, err
	}
	if theirs.Stdout, err = s.openPipe(logdir.Stdout, stdout[0]); err != nil {
		return theirs, err
	}
	if theirs.Stderr = theirs.Stdout; !s.spec.Merge {
		theirs.Stderr, err = s.openPipe(logdir.Stderr, stderr[0])
	}
	return theirs, err
}

func (s *supervisor) openPipe(stream string, to io.Writer) (theirs *os.File, err error) {
	ours, theirs, err := os.Pipe()
	if err == nil {
		s.pipes[stream] = ours
		s.connect(ours, s.until.watching(to))
	}
	return theirs, err
}

// openInput returns the caller's own input, unless the request has us write it.
func (s *supervisor) openInput() (theirs *os.File, err error) {
	if !s.spec.Input && s.spec.Stdin == "" {
		return s.caller.Stdin, nil
	}
	theirs, ours, err := os.Pipe()
	if err == nil {
		s.input = newCommandInput(ours)
	}
	return theirs, err
}

func (s *supervisor) openTerminal(to io.Writer) (proc.Streams, error) {
	ours, theirs, err := terminal.Open()
	if err != nil {
		return proc.Streams{}, err
	}
	s.input = newCommandInput(ours)
	s.input.screen = newScreen(s.recorder, s.input.answerQuery)
	s.pipes[logdir.Stdout], s.heldTerminal = ours, theirs
	s.connect(ours, s.until.watching(io.MultiWriter(s.input.screen, to)))
	return proc.Streams{Stdin: theirs, Stdout: theirs, Stderr: theirs, Terminal: true}, nil
}

// closeTheirs lets go of the command's ends once it has them. A terminal's stays open until the command has ended:
// ours would end with it, and a command that has redirected all three may still prompt on /dev/tty.
func (s *supervisor) closeTheirs(theirs proc.Streams) {
	for _, end := range []*os.File{theirs.Stdin, theirs.Stdout, theirs.Stderr} {
		if end != s.caller.Stdin && end != s.heldTerminal {
			end.Close()
		}
	}
}

// feedInput passes on the request's stdin, or else what the caller's own holds, if the command reads from us.
func (s *supervisor) feedInput() {
	if s.input == nil {
		return
	}
	var first io.Reader = strings.NewReader(s.spec.Stdin)
	if s.spec.Stdin == "" && s.caller.Stdin != nil {
		first = &callerInput{file: s.caller.Stdin, replied: s.repliedAsJob}
	}
	s.input.feed(first, s.spec.Input)
}

// callerInput is the caller's standard input, which counts as empty if nothing has come on it by the reply.
// It may be where a shell reads its next commands, which a job must not go on taking.
type callerInput struct {
	file    *os.File
	replied <-chan struct{}
	begun   bool
}

func (in *callerInput) Read(p []byte) (int, error) {
	const pollMilliseconds = 50
	for !in.begun {
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(in.file.Fd()), Events: unix.POLLIN}}, pollMilliseconds)
		select {
		case <-in.replied:
			return 0, io.EOF
		default:
			in.begun = ready > 0
		}
	}
	return in.file.Read(p)
}

// closeInput comes when the command has ended.
func (s *supervisor) closeInput() {
	if s.input != nil {
		s.input.close()
	}
	if s.heldTerminal != nil {
		s.heldTerminal.Close()
	}
}
