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
	*origin
	name string

	mu      sync.Mutex
	held    []byte
	over    bool // held was given up
	saving  *saver
	echo    echo
	bytes   int64
	lines   int64
	midLine bool
}

func (s *stream) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bytes += int64(len(p))
	s.lines += int64(bytes.Count(p, []byte{'\n'}))
	s.midLine = p[len(p)-1] != '\n'
	if !s.over && s.bytes > int64(max(s.budget(), s.Whole)) {
		s.save()
		s.over = true
	}
	if s.saving != nil {
		s.saving.write(p)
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

// save starts the log and the preview, if they have not started.
func (s *stream) save() *saver {
	if s.saving == nil {
		s.saving = s.newSaver(s.name)
		s.saving.write(s.held)
	}
	return s.saving
}

// follow starts saving now, and returns the path of the live log or "".
func (s *stream) follow() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.save().pointer(Live)
}

func (s *stream) lineCount() int64 {
	if s.midLine {
		return s.lines + 1
	}
	return s.lines
}

// verbatim returns the output and then the notices, if they make a reply as they are.
func (s *stream) verbatim(succeeded bool, notices []string) (text string, ok bool) {
	if !s.echo.everything {
		if s.over || s.Text && !utf8.Valid(s.held) {
			return "", false
		}
		text = string(s.held[s.echo.shown:])
	}
	if len(notices) > 0 {
		if s.midLine {
			text += "\n"
		}
		text += strings.Join(notices, "\n") + "\n"
	}
	limit := s.budget()
	if succeeded {
		limit = max(limit, s.Whole)
	}
	fits := len(s.echo.said)+len(text) <= limit && s.fitsLines(text, succeeded)
	return text, s.bytes == 0 || s.echo.everything || fits
}

// finish closes the stream and returns its reply and the path of its log, if any.
func (s *stream) finish(end logdir.End, stage Stage, notices []string) (text, pointer string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	failed := end.ExitCode != nil && *end.ExitCode != 0
	text, ok := s.verbatim(!failed, notices)
	if ok && s.saving == nil {
		return text, ""
	}
	s.save().close(end)
	pointer = s.saving.pointer(stage)
	if !ok {
		text = s.render(preview.Options{Failed: failed, Unknown: end.ExitCode == nil, Pointer: pointer, Notices: notices})
	}
	return text, pointer
}

// soFar is finish for a command that goes on as a job. It reports whether the job can be followed.
func (s *stream) soFar() (text, pointer string, followed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text, ok := s.verbatim(false, nil)
	if log := s.save().log; log != nil && log.Home != "" {
		followed = log.BecomeJob(log.Size()) == nil
	}
	pointer = s.saving.pointer(Live)
	if !ok {
		text = s.render(preview.Options{Unknown: true, Pointer: pointer})
	}
	return text, pointer, followed
}

func (s *stream) render(o preview.Options) string {
	o.Budget, o.OmitHead = max(1, s.budget()-len(s.echo.said)), s.echo.shown
	o.Bytes, o.Lines = s.bytes, s.lineCount()
	text := s.saving.render(o)
	for o.Budget > 1 && !s.fitsLines(text, false) {
		o.Budget = o.Budget * 3 / 4
		text = s.saving.render(o)
	}
	return text
}

// keep saves a finished stream that passed as it was, for when its reply reached nobody.
func (s *stream) keep(end logdir.End) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.saving == nil && s.bytes > 0 {
		s.save().close(end)
		s.saving.pointer(DoneUnseen)
	}
}

func (s *stream) askedToStop() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saving != nil && s.saving.log != nil && s.saving.log.AskedToStop()
}
