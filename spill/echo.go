package spill

import (
	"bytes"
	"fmt"
	"io"
	"time"
	"unicode/utf8"
)

const (
	// echoAfter lets a quick command keep its whole budget for the preview.
	echoAfter   = 250 * time.Millisecond
	followAfter = 3 * time.Second
)

// echo shows the first of a stream as it comes, for a caller that watches a long command.
type echo struct {
	to    io.Writer // nil until the command has run for echoAfter
	limit int
	shown int // bytes of the stream
	spent int // the same, and our own lines
	atEnd bool
}

func (e *echo) show(output []byte) {
	if e.to == nil || e.atEnd {
		return
	}
	fresh := output[e.shown:]
	if e.atEnd = len(output) > e.limit; e.atEnd {
		end := e.limit
		for end > e.shown && !utf8.RuneStart(output[end]) {
			end--
		}
		fresh = output[e.shown:end]
		if line := bytes.LastIndexByte(fresh, '\n'); line >= 0 || e.shown > 0 {
			fresh = fresh[:line+1]
		}
	}
	_, _ = e.to.Write(fresh) // a caller that has gone is noticed by its signal
	e.shown += len(fresh)
	e.spent += len(fresh)
}

func (s *stream) startEcho(to io.Writer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.echo.to = to
	s.echo.show(s.held)
}

// echoPointer tells the watcher where the rest of the stream can be followed.
func (s *stream) echoPointer() {
	pointer := s.follow()
	s.mu.Lock()
	defer s.mu.Unlock()
	line := "[spillway: still running; only its first output shows until it ends]\n"
	if pointer != "" {
		line = fmt.Sprintf("[spillway: still running; only its first output shows until it ends. Live log: %s]\n", pointer)
	}
	if s.echo.shown > 0 && s.held[s.echo.shown-1] != '\n' {
		line = "\n" + line
	}
	n, _ := io.WriteString(s.echo.to, line)
	s.echo.spent += n
}
