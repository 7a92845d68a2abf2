package preview

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"spillway/spill/clean"
)

// Shown is what a reader has seen of a stream, through a filter such as tail or grep.
type Shown struct {
	// Text may also hold other commands' output.
	Text string
	// FromEnd says that, of several lines that are the same, the filter showed the last.
	FromEnd bool
}

// Excerpt is Render without the pointer's lines, and without the lines that the reader has seen. It may be empty.
func (b *Builder) Excerpt(o Options, shown Shown) string {
	budget := min(o.Budget, b.budget)
	pages := append(b.kept.pages(), b.open)
	all := b.makeRows(linesOf(pages, 0), budget, o, shown.numbers(linesOf(pages, 0)), false)
	rows := slices.DeleteFunc(slices.Clone(all), func(r row) bool { return r.seen })
	if len(rows) == 0 {
		return ""
	}
	f := frame{first: rows[0].first, last: rows[len(rows)-1].last, saved: true, hasParts: true}
	if text, fits := f.whole(rows, budget); fits {
		return text
	}
	room := budget - f.overhead()
	switch {
	case room < 2*f.gapSize():
		return ""
	case !o.Failed:
		return f.compose(unknownLayout(rows, room, budget/4, f.gapSize(), 0))
	}
	// A line that was seen is still evidence for the lines around it.
	text := f.explained(b.makeRows(linesOf(pages, 0), budget, o, shown.numbers(linesOf(pages, 0)), true), budget)
	if strings.Count(text, "\n") <= 1 && strings.HasSuffix(text, " omitted]\n") {
		return ""
	}
	return text
}

// numbers returns those of the lines that were shown.
func (s Shown) numbers(lines iter.Seq[line]) map[int64]bool {
	counts := map[string]int{}
	for raw := range strings.Lines(s.Text) {
		text := clean.Line(nil, []byte(strings.TrimSuffix(raw, "\n")))
		counts[string(text)]++
		// grep -n puts a number and a colon or a dash before each line.
		if rest := bytes.TrimLeft(text, "0123456789"); len(rest) < len(text) && len(rest) > 0 && (rest[0] == ':' || rest[0] == '-') {
			counts[string(rest[1:])]++
		}
	}
	found := map[string][]int64{}
	var text []byte
	for l := range lines {
		if text = clean.Line(text[:0], l.raw); counts[string(text)] > 0 {
			found[string(text)] = append(found[string(text)], l.number)
		}
	}
	seen := map[int64]bool{}
	for text, numbers := range found {
		if s.FromEnd {
			slices.Reverse(numbers)
		}
		for _, number := range numbers[:min(len(numbers), counts[text])] {
			seen[number] = true
		}
	}
	return seen
}
