package spill

import (
	"cmp"
	"io"
	"time"

	"spillway/spill/preview"
)

const (
	// showEvery is also how long the echo waits to start, so that a quick command keeps its whole budget for the preview.
	showEvery = 250 * time.Millisecond
	// followAfter is when a command gets a live log, however little it has printed.
	followAfter = 3 * time.Second
)

// liveView is what a caller with an Echo has been told of a running command.
type liveView struct {
	// following is set once the command has run for followAfter.
	following bool
	// pointer is that of a stage's live log. stdout is what became of that stream's log, once it has outgrown its budget.
	pointer string
	stdout  *Delivery
	// tailBytes and tailPointer are the stream's size and the pointer when the tail was last shown.
	tailBytes   int64
	tailPointer string
}

// showProgress brings the caller's view of a running command up to date.
func (s *supervisor) showProgress() {
	s.stdout.startEcho(s.caller.Echo)
	if !s.live.following && time.Since(s.run.Started) >= followAfter {
		s.live.following = true
		s.nameLiveLog()
	}
	if s.caller.Tail != nil {
		s.showTail()
	}
}

func (s *stream) startEcho(to io.Writer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.echo.to == nil {
		s.echo.to = to
		s.echo.show(s.visible, nil)
	}
}

// nameLiveLog says where the output can be followed. Behind a filter such as tail, that is before
// the filter. If it is nowhere, the echo catches up, and holds nothing back from then on.
func (s *supervisor) nameLiveLog() {
	out, name := s.stdout, s.stdout.logName()
	for _, stage := range s.line.running() {
		name = stage.Log
	}
	pointer := s.follow()[name].Pointer
	out.mu.Lock()
	defer out.mu.Unlock()
	switch {
	case pointer == "":
		out.echo.say([]byte(out.soFar(Delivery{})))
		out.echo.everything = true
	case s.caller.Tail == nil || !out.echo.atEnd:
		out.echo.notice(stillRunning(pointer))
	case name != out.logName(): // the tail itself shows all of stdout, or its pointer
		s.live.pointer = pointer
	}
}

func stillRunning(pointer string) string {
	return "[spillway: still running. Live log: " + pointer + "]"
}

// showTail shows what the reply would be if the command ended now. A harness
// that gives up on a command without a signal then still shows where it hangs.
func (s *supervisor) showTail() {
	out := s.stdout
	out.mu.Lock()
	defer out.mu.Unlock()
	if out.echo.everything || out.bytes == s.live.tailBytes && s.live.pointer == s.live.tailPointer {
		return
	}
	var d Delivery
	if out.over && s.live.stdout == nil {
		s.caller.Tail(out.soFar(d)) // a daemon may take seconds to answer
		out.mu.Unlock()             // the output must flow while we wait for a daemon
		s.live.stdout = new(s.deliver()[out.logName()])
		out.mu.Lock()
	}
	if s.live.stdout != nil {
		d = *s.live.stdout
	}
	s.live.tailBytes, s.live.tailPointer = out.bytes, s.live.pointer
	text := out.soFar(d)
	// The pointer comes last, because a harness may show only the end.
	if pointer := cmp.Or(s.live.pointer, d.Pointer); pointer != "" {
		said := string(out.echo.said)
		text = Append(said+text, stillRunning(pointer)+"\n")[len(said):]
	}
	s.caller.Tail(text)
}

// soFar is what follows the echo: the rest of the output if that is within the budget, and otherwise a preview. The caller holds mu.
func (s *stream) soFar(d Delivery) string {
	if s.over {
		// As for a read, it is a plain head and tail, which is quick to make again and again.
		return s.render(preview.Options{Read: true, Pointer: d.Pointer, Notices: d.notices()})
	}
	return string(s.visible[s.echo.shown:])
}
