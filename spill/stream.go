package spill

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"spillway/spill/clean"
	"spillway/spill/logdir"
	"spillway/spill/mask"
	"spillway/spill/preview"
	"spillway/spill/shell"
)

// stream takes one of a command's outputs. It holds the bytes while they could
// still be the reply as they are, and starts saving once they cannot.
type stream struct {
	spec     Spec
	recorder *recorder
	name     string
	sources  int
	// tapped is set for what a stage sends to its filter. Such a stream has no reply, and its log is provisional until kept is set.
	tapped, kept bool

	mu     sync.Mutex
	inputs []*input
	// held is the output as it came, and visible the same after masker has hidden the standing secrets in it.
	held, visible []byte
	differs       bool // visible has a mask; until then it shares held's memory
	masker        *mask.Writer
	peeked        []byte // what masker held back, and could show, when a job replied
	over          bool   // the stream has outgrown its budget, and those two have only its start
	saving        *saver
	echo          echo
	bytes         int64
	lines         int64
	midLine       bool

	// notices are lines of ours, for the end of the stream's reply.
	notices []string
	// findings follows them, and reserved is how much of the budget is left for those on another stream.
	findings string
	reserved int
	// text and pointer are that reply, once it is made, and whole is set if it is no preview.
	text, pointer string
	whole         bool
}

// take adds a source's output. The caller holds mu.
func (s *stream) take(source int, p []byte) {
	if len(p) == 0 {
		return
	}
	s.bytes += int64(len(p))
	s.lines += int64(bytes.Count(p, []byte{'\n'}))
	s.midLine = p[len(p)-1] != '\n'
	if !s.over && s.bytes > s.holdLimit() {
		s.outgrow()
	}
	if s.saving != nil {
		s.saving.write(source, p)
	}
	if !s.over {
		s.held = appendWithin(s.held, p, int(s.holdLimit()))
	}
	// Past the budget only the echo still needs it: for its start or, if there is no log to point to, for everything.
	needed := !s.over || s.echo.limit > 0 && (len(s.visible) <= s.echo.limit || s.echo.everything || s.log() == nil)
	switch {
	case s.tapped || s.name == logdir.Later || !needed:
	case !s.spec.Redacts():
		s.show(p)
	default:
		if s.masker == nil {
			s.masker = mask.NewWriter(writerFunc(s.show), s.recorder.secrets(), mask.Standing)
		}
		_, _ = s.masker.Write(p)
	}
}

// outgrow moves the held output to the log and the preview. It is in memory twice meanwhile, so a run's streams take turns.
func (s *stream) outgrow() {
	s.recorder.outgrowing.Lock()
	defer s.recorder.outgrowing.Unlock()
	s.visible = onlyStart(s.visible, s.echo.limit+1)
	s.save()
	s.held, s.over = onlyStart(s.held, 0), true
	if s.echo.limit == 0 {
		s.masker = nil // only the preview is shown from now on, and a masker's tables are large
	}
}

// show takes output that is fit for a reply.
func (s *stream) show(p []byte) {
	switch end := len(s.visible) + len(p); {
	case s.over:
		room := max(0, s.echo.limit+1-len(s.visible))
		s.visible = append(s.visible, p[:min(room, len(p))]...)
	case !s.differs && bytes.HasPrefix(s.held[len(s.visible):], p):
		s.visible = s.held[:end:end]
	default:
		s.visible, s.differs = appendWithin(s.visible, p, int(s.holdLimit())), true
	}
	s.echo.show(s.visible, p)
}

func (s *stream) holdLimit() int64 {
	const tapLimit = 1 << 20 // most of what goes to a filter then never touches the disk
	if s.tapped {
		return tapLimit
	}
	return int64(s.limit(true))
}

// keep saves a tapped stream for good.
func (s *stream) keep() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = true
	if s.save(); s.log() != nil {
		s.log().Provisional = false
		s.recorder.noteLog(s.log())
	}
}

// discard removes what was saved of a tapped stream.
func (s *stream) discard() {
	if s.log() != nil {
		s.saving.toLog.wait()
		s.recorder.discardLog(s.log())
	}
}

// save starts the log and the preview, if they have not started. A stream with several sources must be saved from its start.
func (s *stream) save() {
	if s.saving == nil && s.sources > 0 {
		s.saving = newSaver(s.recorder, s.name, s.sources, s.tapped)
		for block := range slices.Chunk(s.held, bulkRead) { // a relay copies all of one write
			s.saving.write(0, block)
		}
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

// shownWhole is how many of a running stream's bytes its verbatim reply covers. That of a terminal drops an unfinished escape sequence.
func (s *stream) shownWhole() int64 {
	shown := slices.Concat(s.visible, s.peeked)
	if s.spec.TTY {
		return int64(len(shown) - clean.Unfinished(shown))
	}
	return int64(len(shown))
}

// verbatim returns the output and then the notices, if they make a reply as they are.
func (s *stream) verbatim(succeeded bool) (text string, ok bool) {
	if !s.echo.everything {
		if text = asString(s.visible[s.echo.shown:]) + string(s.peeked); s.spec.TTY {
			text = TerminalText(text)
		}
		if s.over || s.spec.Text && !utf8.ValidString(text) {
			return "", false
		}
	}
	if ours := strings.Join(append(s.notices, s.findings), "\n"); ours != "" {
		if s.midLine {
			ours = "\n" + ours
		}
		text += ours
	}
	fits := len(s.echo.said)+len(text) <= s.limit(succeeded)-s.reserved && s.fitsLines(text, succeeded)
	return text, s.bytes == 0 || s.echo.everything || fits
}

// limit is the size up to which the stream passes verbatim.
func (s *stream) limit(succeeded bool) int {
	if succeeded {
		return max(s.spec.Budget(), s.spec.Whole)
	}
	return s.spec.Budget()
}

// makeReply sets text and pointer. The stream must be saved by now, unless it passes verbatim.
func (s *stream) makeReply(layout preview.Options, succeeded bool, d Delivery) {
	s.notices = append(s.notices, d.notices()...)
	s.pointer = d.Pointer
	if s.text, s.whole = s.verbatim(succeeded); !s.whole {
		layout.Pointer, layout.Notices = d.Pointer, s.notices
		s.text = Append(s.render(layout), s.findings)
	}
	s.notices, s.findings = nil, ""
	s.saving.dropPreview()
}

// Append adds lines of ours to a stream's text.
func Append(text, lines string) string {
	if text != "" && lines != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + lines
}

// LayoutFor adapts a preview to its command. If that only reads, its status is about a missing file or a
// difference, and not about what it printed, so the output keeps its head and tail as if it had none.
func LayoutFor(command string, o preview.Options) preview.Options {
	reads, onlyReads := shell.Reads(command)
	if onlyReads && o.Failed {
		o.Failed, o.Unknown = false, true
	} else if reads {
		o.Read = true
	}
	return o
}

func (s *stream) render(o preview.Options) string {
	o.Budget, o.OmitHead = max(1, s.spec.Budget()-len(s.echo.said)-s.reserved-len(s.findings)-count(s.findings != "")), s.echo.shown
	o.Bytes, o.Lines = s.bytes, s.lineCount()
	o = LayoutFor(s.spec.label(), o)
	o.Final = s.saving.closed && s.spec.MaxLines == 0
	text := s.saving.render(o)
	for o.Budget > 1 && !s.fitsLines(text, false) {
		o.Budget = o.Budget * 3 / 4
		text = s.saving.render(o)
	}
	return text
}
