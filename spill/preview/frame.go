package preview

import (
	"bytes"
	"fmt"
	"strings"
)

// frame is everything in a preview that is not the command's own text.
type frame struct {
	pointer     string // or, with nothing saved, the line that stands in for it
	notices     string
	saved       bool
	first, last int64 // the lines to be accounted for
	hasParts    bool  // some line makes several rows
	unended     bool  // the last has no newline
}

// overhead allows for the newline that putting the pointer inside a line takes.
func (f frame) overhead() int { return len(f.pointer) + len(f.notices) + 1 }

// gapSize is the size of the longest gap marker.
func (f frame) gapSize() int {
	return max(len(f.gap(f.last, 2*f.last)), len(cutLine(f.last))*count(f.hasParts))
}

// cutLine stands for rows that are left out of a line which makes several.
func cutLine(number int64) string { return fmt.Sprintf(cutMark, number) + "\n" }

func (f frame) gap(first, last int64) string {
	if f.saved {
		return fmt.Sprintf("[lines %d-%d omitted]\n", first, last)
	}
	return fmt.Sprintf("[%d lines omitted]\n", last-first+1)
}

// whole returns the preview with every row in it, if that fits.
func (f frame) whole(rows []row, budget int) (text string, fits bool) {
	for i, room := 0, budget; i < len(rows); i++ {
		if room -= rows[i].size(); room < 0 {
			return "", false
		}
	}
	pieces := make([]piece, len(rows))
	for i := range rows {
		pieces[i] = rows[i].whole()
	}
	text = f.compose(pieces)
	return text, len(text) <= budget
}

// compose joins pieces, marking each gap. The pointer goes where text is first
// missing: at a gap, else inside a line that was cut, else at the end.
func (f frame) compose(pieces []piece) string {
	var out strings.Builder
	out.Grow(f.sizeAtMost(pieces))
	write := func(segments [][]byte) {
		for _, segment := range segments {
			out.Write(segment)
		}
	}
	banner, next := f.pointer+f.notices, f.first
	skipTo := func(line int64) {
		if next < line {
			out.WriteString(banner)
			// With no file to look in, the line that stands in for the pointer marks its own gap.
			if f.saved || banner == "" {
				out.WriteString(f.gap(next, line-1))
			}
			banner = ""
		}
	}
	gapless := f.gapless(pieces)
	var text string
	var previous *row
	for _, p := range pieces {
		if adjacent := previous != nil && p.row.index == previous.index+1; next >= p.first && !adjacent && (p.row.partBefore || previous != nil && previous.partAfter) {
			out.WriteString(cutLine(p.first - int64(count(!p.row.partBefore))))
		}
		previous = p.row
		skipTo(p.first)
		rest := p.segments
		if gapless && p.seam > 0 && banner != "" {
			write(rest[:p.seam])
			out.WriteString("\n" + banner)
			rest, banner = append([][]byte{bytes.TrimPrefix(rest[p.seam], []byte{'\n'})}, rest[p.seam+1:]...), ""
		}
		start := out.Len()
		write(rest)
		text, next = out.String()[start:], p.last+1
	}
	if next > f.last && previous != nil && previous.partAfter {
		out.WriteString(cutLine(previous.last))
	}
	skipTo(f.last + 1)
	if banner != "" && !f.saved {
		banner = f.notices // nothing is missing
	}
	endsInText := len(text) > 1 && !strings.HasSuffix(text, "\n\n") && next > f.last && banner == ""
	if f.unended && endsInText {
		return strings.TrimSuffix(out.String(), "\n")
	}
	out.WriteString(banner)
	return out.String()
}

// sizeAtMost allows for a gap on each side of each piece.
func (f frame) sizeAtMost(pieces []piece) int {
	size := f.overhead() + (len(pieces)+1)*f.gapSize()
	for _, p := range pieces {
		size += p.size
	}
	return size
}

func (f frame) gapless(pieces []piece) bool {
	next := f.first
	for _, p := range pieces {
		if p.first > next {
			return false
		}
		next = p.last + 1
	}
	return next > f.last
}
