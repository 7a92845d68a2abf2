package retrieve

import (
	"bytes"
	"context"
	"io"
	"sync"

	"spillway/spill/clean"
	"spillway/spill/logdir"
)

// A log is surveyed in sections, each by one worker, which reads it in blocks that stay in the processor's cache.
const (
	defaultBlockSize = 256 << 10
	blocksPerSection = 16
)

// span is a run of lines whose first and last are selected: they match or, for an inverted search, do not.
type span struct {
	offset, firstLine, lastLine int64
}

// survey is what one section of a log holds. It covers the lines that start in it, and counts them from 0.
type survey struct {
	size     int64
	checksum uint32
	lines    int64
	selected int64
	spans    []span
	err      error
}

// surveyor holds a worker's memory.
type surveyor struct {
	*Search
	log        *io.SectionReader
	lines      cleanLines
	block      []byte
	candidates []int
	found      survey
}

var surveyors = sync.Pool{New: func() any { return new(surveyor) }}

// survey reads the section of a log that starts at an offset. It looks at the lines only for as long as wanted says so.
func (s *Search) survey(ctx context.Context, log *io.SectionReader, f *finder, offset int64, wanted func() bool) survey {
	w, _ := surveyors.Get().(*surveyor)
	defer surveyors.Put(w)
	if cap(w.block) <= s.blockSize() {
		w.block = make([]byte, s.blockSize()+1)
	}
	w.Search, w.log, w.found = s, log, survey{size: min(s.sectionSize(), log.Size()-offset)}
	w.lines.pattern, w.lines.finder, w.lines.width = s.Pattern, f, maxShown
	sum := logdir.NewChecksum()
	for end := offset + w.found.size; offset < end && w.found.err == nil; offset += int64(s.blockSize()) {
		// The byte before the block tells whether a line starts with it.
		before := min(offset, 1)
		text := w.block[:before+min(int64(s.blockSize()), end-offset)]
		if _, w.found.err = io.ReadFull(&cancellable{ctx, io.NewSectionReader(log, offset-before, int64(len(text)))}, text); w.found.err != nil {
			break
		}
		sum.Write(text[before:])
		start := 0
		if before > 0 {
			start = lineEnd(text, 0) + 1
		}
		if start < len(text) && wanted() {
			w.found.err = w.surveyLines(ctx, text[start:], offset-before+int64(start))
		}
	}
	w.found.checksum = sum.Sum32()
	return w.found
}

// surveyLines takes a text that starts a line. The last may go on beyond it.
func (w *surveyor) surveyLines(ctx context.Context, text []byte, offset int64) error {
	whole := text[:bytes.LastIndexByte(text, '\n')+1]
	first := w.found.lines
	counted := 0 // the text before this is counted in found.lines
	passOver := func(to int) {
		passed := int64(bytes.Count(text[counted:to], []byte{'\n'}))
		w.note(w.Invert, offset+int64(counted), passed, first)
		counted = to
	}
	for _, start := range w.candidatesIn(whole) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		passOver(start)
		counted = lineEnd(text, start) + 1
		matched, err := w.matches(ctx, text[start:counted-1], offset+int64(start))
		if err != nil {
			return err
		}
		w.note(matched != w.Invert, offset+int64(start), 1, first)
	}
	if passOver(len(whole)); len(whole) == len(text) {
		return nil
	}
	matched, err := w.matchesAt(ctx, offset+int64(len(whole)))
	w.note(matched != w.Invert, offset+int64(len(whole)), 1, first)
	return err
}

func (w *surveyor) candidatesIn(lines []byte) []int {
	if w.candidates = w.candidates[:0]; w.lines.finder != nil {
		w.candidates = w.lines.finder.candidates(w.candidates, lines)
		return w.candidates
	}
	for start := 0; start < len(lines); start = lineEnd(lines, start) + 1 {
		w.candidates = append(w.candidates, start)
	}
	return w.candidates
}

// note counts some lines. The selected ones of a block, whose first line is given, make one span.
func (w *surveyor) note(selected bool, offset, lines, firstOfBlock int64) {
	found := &w.found
	if selected && lines > 0 {
		if n := len(found.spans); n == 0 || found.spans[n-1].firstLine < firstOfBlock {
			found.spans = append(found.spans, span{offset: offset, firstLine: found.lines})
		}
		found.spans[len(found.spans)-1].lastLine = found.lines + lines - 1
		found.selected += lines
	}
	found.lines += lines
}

func (w *surveyor) matches(ctx context.Context, line []byte, offset int64) (bool, error) {
	if len(line) >= pieceSize {
		return w.matchesAt(ctx, offset)
	}
	c := &w.lines
	c.cleaned = clean.Line(c.cleaned[:0], line)
	// The regular expression is slow, and the literal by itself is often a match.
	if c.finder != nil && !c.finder.asserts {
		if literal := c.finder.firstLiteral(c.cleaned); len(literal) > 0 && c.pattern.Match(literal) {
			return true, nil
		}
	}
	_, matched := c.matchCleaned(line, &piece{first: true, last: true})
	return matched, nil
}

// matchesAt reads the line at an offset afresh.
func (w *surveyor) matchesAt(ctx context.Context, offset int64) (bool, error) {
	w.lines.seek(ctx, w.log, offset, 1)
	h, _ := w.lines.next()
	return h.matched, w.lines.err
}
