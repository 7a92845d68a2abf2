package preview

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

const (
	repeatMark = "[the line above repeats %d more times]\n"
	cutMark    = "...[line %d cut]..."
)

// piece is a row as it is shown.
type piece struct {
	text        []byte // ends with a newline
	first, last int64
	seam        int // the index after the first mark of a cut; zero if there is none
}

// span is a range of a row's text.
type span struct{ from, to int }

// show returns the row with only the given spans of its text, and a mark for each part left out.
func (r *row) show(spans ...span) piece {
	p := piece{first: r.first, last: r.last}
	cut := func() {
		p.text = fmt.Appendf(p.text, cutMark, r.first)
		if p.seam == 0 {
			p.seam = len(p.text)
		}
	}
	at := 0
	for i, s := range spans {
		if s.from > at || i == 0 && r.startsMid {
			cut()
		}
		p.text, at = append(p.text, r.text[s.from:s.to]...), s.to
	}
	if at < len(r.text) || r.endsMid {
		cut()
	}
	p.text = append(p.text, '\n')
	if r.folded {
		p.text = fmt.Appendf(p.text, repeatMark, r.last-r.first)
	}
	return p
}

func (r *row) whole() piece { return r.show(span{0, len(r.text)}) }

// size is the length of the whole row as shown.
func (r *row) size() int {
	if r.plain() {
		return len(r.text) + 1
	}
	bare := *r
	bare.text = nil
	return len(r.text) + len(bare.whole().text)
}

// marks is the most that the marks of n cuts, and a fold, add to the row's text.
func (r *row) marks(n int) int {
	size := 1 + n*len(fmt.Sprintf(cutMark, r.first))
	if r.folded {
		size += len(fmt.Sprintf(repeatMark, r.last-r.first))
	}
	return size
}

// canCut reports whether some of the row is worth showing in size bytes. A row of
// several lines is never cut, so that a mark always names the right line.
func (r *row) canCut(size int) bool {
	const leastText = 8
	return size >= r.marks(2)+leastText && (r.folded || r.first == r.last) && bytes.IndexByte(r.text, '\n') < 0
}

// start and end return as much of one end of a long row as fits in size bytes.
func (r *row) start(size int) piece {
	return r.show(r.span(0, size-r.marks(2)))
}

func (r *row) end(size int) piece {
	return r.show(r.span(len(r.text)-(size-r.marks(2)), len(r.text)))
}

// shortened returns the row in at most size bytes: its start, its end and, if
// the first verdict lies between them, that too.
func (r *row) shortened(size int) piece {
	if r.size() <= size || !r.canCut(size-r.marks(2)) {
		return r.whole()
	}
	n, cuts := len(r.text), 1
	if r.startsMid || r.endsMid {
		cuts = 3
	}
	room := size - r.marks(cuts)
	if at := firstAlarm(r.text); room*3/4 < at+room/8 && at < n-room/4 {
		room = size - r.marks(cuts+1)
		front, back := room/4, n-room/8
		from := max(at-room/8, front)
		return r.show(r.span(0, front), r.span(from, min(from+room*5/8, back)), r.span(back, n))
	}
	return r.show(r.span(0, room*3/4), r.span(n-room/4, n))
}

// span narrows from..to to whole characters.
func (r *row) span(from, to int) span {
	from, to = max(from, 0), min(to, len(r.text))
	for from < to && !utf8.RuneStart(r.text[from]) {
		from++
	}
	for from < to && to < len(r.text) && !utf8.RuneStart(r.text[to]) {
		to--
	}
	return span{from, to}
}
