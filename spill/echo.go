package spill

import (
	"bytes"
	"io"
	"strings"
	"unicode/utf8"
)

// spareLines is room for what a caller adds to a failure or a preview, such as the exit status.
const spareLines = 4

// echo shows the first of a stream as it comes, for a caller that watches a long command.
type echo struct {
	to    io.Writer // nil until the command has run for showEvery
	limit int
	shown int    // bytes of the stream
	said  []byte // those bytes, and our own lines
	atEnd bool
	// passed counts the bytes that went by once everything was set.
	passed int
	// everything lifts the limit, for a command that has no log to be followed in.
	everything bool
}

// show takes the start of the stream, and the piece of the stream that came last.
func (e *echo) show(start, last []byte) {
	if e.everything {
		_, _ = e.to.Write(last)
		e.passed += len(last)
		return
	}
	if e.to == nil || e.atEnd {
		return
	}
	fresh := start[e.shown:]
	if e.atEnd = len(start) > e.limit; e.atEnd {
		end := e.limit
		for end > e.shown && !utf8.RuneStart(start[end]) {
			end--
		}
		fresh = start[e.shown:end]
		if line := bytes.LastIndexByte(fresh, '\n'); line >= 0 || e.shown > 0 {
			fresh = fresh[:line+1]
		}
	}
	e.say(fresh)
	e.shown += len(fresh)
}

func (e *echo) say(text []byte) {
	_, _ = e.to.Write(text) // a reader that has gone comes as an Event
	e.said = append(e.said, text...)
}

// notice says a line of our own.
func (e *echo) notice(line string) {
	if len(e.said) > 0 && e.said[len(e.said)-1] != '\n' {
		line = "\n" + line
	}
	e.say([]byte(line + "\n"))
}

// fitsLines reports whether a reply, after the echo, is within MaxLines. What follows the last newline counts, even if empty.
func (s *stream) fitsLines(reply string, wholeSuccess bool) bool {
	if s.spec.MaxLines == 0 {
		return true
	}
	lines := bytes.Count(s.echo.said, []byte{'\n'}) + strings.Count(reply, "\n") + 1
	if !wholeSuccess {
		lines += spareLines
	}
	return lines <= s.spec.MaxLines
}
