package retrieve

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"sync"
	"sync/atomic"
)

// Search is a grep over one log or several, whose answer is in grep -n's format.
//
// Its answer is that of cleaning each line and running the pattern on it. But workers first survey
// the log for the lines that are selected, and only those and their context are read that way.
type Search struct {
	Pattern *regexp.Regexp
	// Invert selects the lines that do not match.
	Invert bool
	// Count answers with the number of selected lines, and not with the lines.
	Count      bool
	Context    int
	MaxMatches int
	Budget     int
	// Named puts each log's id above its matches, or before its count.
	Named bool
	// NoHints leaves out the line that says how to go on.
	NoHints bool

	Answer

	// block, if set, replaces defaultBlockSize.
	block int
	// prepared sets literals, and the first log's finder, which also serves all small logs.
	prepared    sync.Once
	literals    literals
	firstFinder *finder
}

// Answer is what a Search has found so far. A caller may keep a copy, and put that back.
type Answer struct {
	// Matches counts the selected lines in the answer.
	Matches int
	// Next is where the matches that did not fit begin, as ID:LINE.
	Next string

	text []byte
}

func (s *Search) blockSize() int { return cmp.Or(s.block, defaultBlockSize) }

func (s *Search) sectionSize() int64 { return int64(s.blockSize()) * blocksPerSection }

// finderFor returns a finder that suits a log.
func (s *Search) finderFor(log *io.SectionReader) *finder {
	isFirst := false
	s.prepared.Do(func() {
		s.literals, isFirst = literalsOf(s.Pattern), true
		s.firstFinder = newFinder(s.literals, sampleOf(log))
	})
	if isFirst || log.Size() <= s.sectionSize() {
		return s.firstFinder
	}
	return newFinder(s.literals, sampleOf(log))
}

// sampleOf returns pieces from all over a log. If they cannot be read, the survey will say so.
func sampleOf(log *io.SectionReader) (sample []byte) {
	const pieces, size = 64, 1 << 10
	piece := make([]byte, size)
	for offset := int64(0); offset < log.Size(); offset += max(size, log.Size()/pieces) {
		n, _ := log.ReadAt(piece, offset)
		sample = append(sample, piece[:n]...)
	}
	return sample
}

// Log searches one log from a line on, and reports whether the answer has room for more. If checksum is
// not nil, it reads the log to its end even when the answer is full, and leaves the log's checksum there.
func (s *Search) Log(ctx context.Context, id string, log *io.SectionReader, fromLine int64, checksum *uint32) (more bool, err error) {
	f := s.finderFor(log)
	var full atomic.Bool
	sections := int((log.Size() + s.sectionSize() - 1) / s.sectionSize())
	surveys := InOrder(ctx, sections, func(ctx context.Context, i int) survey {
		return s.survey(ctx, log, f, int64(i)*s.sectionSize(), func() bool { return !full.Load() })
	})
	r := s.newReport(id, f, fromLine)
	var sum uint32
	firstLine := int64(1)
	for found := range surveys {
		if found.err != nil {
			return false, found.err
		}
		if sum = joinChecksums(sum, found.checksum, found.size); !r.full {
			if err := r.addSurveyed(ctx, log, found, firstLine); err != nil {
				return false, err
			}
		}
		if full.Store(r.full); r.full && checksum == nil {
			break
		}
		firstLine += found.lines
	}
	if checksum != nil {
		*checksum = sum
	}
	return r.finish(), nil
}

// Skips reports whether a small log has nothing for the answer, and returns its checksum if so. Unlike Log, it is safe for concurrent use.
func (s *Search) Skips(ctx context.Context, log *io.SectionReader) (skips bool, checksum uint32) {
	if log.Size() > s.sectionSize() {
		return false, 0
	}
	found := s.survey(ctx, log, s.finderFor(log), 0, func() bool { return true })
	return found.err == nil && found.selected == 0, found.checksum
}

// addSurveyed adds a section's selected lines, given the number of its first line.
func (r *report) addSurveyed(ctx context.Context, log *io.SectionReader, found survey, firstLine int64) error {
	if r.Count && firstLine >= r.fromLine {
		r.addCount(found.selected)
		return nil
	}
	for _, selected := range found.spans {
		first, last := firstLine+selected.firstLine, firstLine+selected.lastLine
		if last < r.fromLine || r.full {
			continue
		}
		around := int64(r.Context)
		if r.Count {
			around = 0
		}
		if from := max(1, first-around); r.lines.lineReader == nil || from > r.lines.line+1 {
			offset, err := linesBack(log, selected.offset, first-from)
			if err != nil {
				return err
			}
			r.lines.seek(ctx, log, offset, from)
		}
		if err := r.readThrough(last + around); err != nil {
			return err
		}
	}
	return nil
}
