package spill

import (
	"bytes"
	"strings"
	"sync"
	"unicode/utf8"

	"spillway/spill/logdir"
	"spillway/spill/preview"
)

// stream takes one of a command's outputs. It holds the bytes while they could
// still be the reply as they are, and starts saving once they cannot.
type stream struct {
	spec     Spec
	recorder *recorder
	name     string
	sources  int

	mu      sync.Mutex
	held    []byte
	over    bool // the stream has outgrown its budget, and held has only its start
	saving  *saver
	echo    echo
	bytes   int64
	lines   int64
	midLine bool

	// notices are lines of ours, for the end of the stream's reply.
	notices []string
	// text and pointer are that reply, once it is made.
	text, pointer string
}

// input is where one of a stream's sources writes.
type input struct {
	*stream
	source int
}

func (s input) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bytes += int64(len(p))
	s.lines += int64(bytes.Count(p, []byte{'\n'}))
	s.midLine = p[len(p)-1] != '\n'
	if !s.over && s.bytes > int64(max(s.spec.Budget(), s.spec.Whole)) {
		s.save()
		s.over = true
	}
	if s.saving != nil {
		s.saving.write(s.source, p)
	}
	// What the echo may still show is held even after the rest is given up.
	if !s.over {
		s.held = append(s.held, p...)
	} else if room := s.echo.limit + 1 - len(s.held); room > 0 {
		s.held = append(s.held, p[:min(room, len(p))]...)
	}
	s.echo.show(s.held, p)
	return len(p), nil
}

// save starts the log and the preview, if they have not started. A stream with several sources must be saved from its start.
func (s *stream) save() {
	if s.saving == nil && s.sources > 0 {
		s.saving = newSaver(s.recorder, s.name, s.sources)
		s.saving.write(0, s.held)
	}
}

// log is nil unless the stream is being saved.
func (s *stream) log() *logdir.Writer {
	if s.saving == nil {
		return nil
	}
	return s.saving.log
}

func (s *stream) logName() string { return logdir.Name(s.name, s.recorder.run.ID) }

func (s *stream) lineCount() int64 {
	if s.midLine {
		return s.lines + 1
	}
	return s.lines
}

// verbatim returns the output and then the notices, if they make a reply as they are.
func (s *stream) verbatim(succeeded bool) (text string, ok bool) {
	if !s.echo.everything {
		if s.over || s.spec.Text && !utf8.Valid(s.held) {
			return "", false
		}
		text = string(s.held[s.echo.shown:])
	}
	if len(s.notices) > 0 {
		if s.midLine {
			text += "\n"
		}
		text += strings.Join(s.notices, "\n") + "\n"
	}
	limit := s.spec.Budget()
	if succeeded {
		limit = max(limit, s.spec.Whole)
	}
	fits := len(s.echo.said)+len(text) <= limit && s.fitsLines(text, succeeded)
	return text, s.bytes == 0 || s.echo.everything || fits
}

// makeReply sets text and pointer. The stream must be saved by now, unless it passes verbatim.
func (s *stream) makeReply(layout preview.Options, d Delivery) {
	if d.NotIndexed != "" {
		s.notices = append(s.notices, notIndexedNotice(d))
	}
	var ok bool
	s.pointer = d.Pointer
	if s.text, ok = s.verbatim(!layout.Failed); !ok {
		layout.Pointer, layout.Notices = d.Pointer, s.notices
		s.text = s.render(layout)
	}
	s.notices = nil
}

func notIndexedNotice(d Delivery) string {
	return "[spillway: this log is a local file, and not in the store: " + d.NotIndexed + "]"
}

func (s *stream) render(o preview.Options) string {
	o.Budget, o.OmitHead = max(1, s.spec.Budget()-len(s.echo.said)), s.echo.shown
	o.Bytes, o.Lines = s.bytes, s.lineCount()
	text := s.saving.render(o)
	for o.Budget > 1 && !s.fitsLines(text, false) {
		o.Budget = o.Budget * 3 / 4
		text = s.saving.render(o)
	}
	return text
}
