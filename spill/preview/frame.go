package preview

import (
	"fmt"
	"slices"
	"strings"
)

// frame is everything in a preview that is not the command's own text.
type frame struct {
	pointer     string // or, with nothing saved, the line that stands in for it
	notices     string
	saved       bool
	first, last int64 // the lines to be accounted for
	unended     bool  // the last has no newline
}

// overhead allows for the newline that putting the pointer inside a line takes.
func (f frame) overhead() int { return len(f.pointer) + len(f.notices) + 1 }

// gapSize is the size of the longest gap marker.
func (f frame) gapSize() int { return len(f.gap(f.last, 2*f.last)) }

func (f frame) gap(first, last int64) string {
	switch {
	case first > last:
		return ""
	case f.saved:
		return fmt.Sprintf("[lines %d-%d omitted]\n", first, last)
	}
	return fmt.Sprintf("[%d lines omitted]\n", last-first+1)
}

// whole returns the preview with every row in it, if that fits.
func (f frame) whole(rows []row, budget int) (text string, fits bool) {
	var pieces []piece
	for i, room := 0, budget; i < len(rows); i++ {
		if room -= rows[i].size(); room < 0 {
			return "", false
		}
		pieces = append(pieces, rows[i].whole())
	}
	text = f.compose(pieces)
	return text, len(text) <= budget
}

// compose joins pieces, marking each gap. The pointer goes where text is first
// missing: at a gap, else inside a line that was cut, else at the end.
func (f frame) compose(pieces []piece) string {
	var out strings.Builder
	banner := f.pointer + f.notices
	next := f.first
	skipTo := func(line int64) {
		if next >= line {
			return
		}
		out.WriteString(banner)
		// With no file to look in, the line that stands in for the pointer marks its own gap.
		if f.saved || banner == "" {
			out.WriteString(f.gap(next, line-1))
		}
		banner = ""
	}
	gapless := f.gapless(pieces)
	for _, p := range pieces {
		skipTo(p.first)
		if gapless && p.seam > 0 && banner != "" {
			out.Write(p.text[:p.seam])
			out.WriteString("\n" + banner)
			if p.text, banner = p.text[p.seam:], ""; p.text[0] == '\n' {
				p.text = p.text[1:]
			}
		}
		out.Write(p.text)
		next = p.last + 1
	}
	skipTo(f.last + 1)
	switch {
	case banner != "" && f.saved:
		return out.String() + banner
	case banner != "" && f.notices != "":
		return out.String() + f.notices
	case f.unended && next > f.last:
		return strings.TrimSuffix(out.String(), "\n")
	}
	return out.String()
}

func (f frame) gapless(pieces []piece) bool {
	next := f.first
	return !slices.ContainsFunc(pieces, func(p piece) bool {
		gap := p.first > next
		next = p.last + 1
		return gap
	}) && next > f.last
}
