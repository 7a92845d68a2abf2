package preview

import (
	"fmt"
	"unicode/utf8"
)

const (
	repeatMark = "[the line above repeats %d more times]\n"
	cutMark    = "...[line %d cut]..."
)

// piece is a row as it is shown.
type piece struct {
	// segments are slices of the row's text, and marks. None is empty, and the last ends with a newline.
	segments    [][]byte
	size        int // of all the segments
	first, last int64
	seam        int // how many segments there are up to the first mark of a cut; zero if there is none
	row         *row
}

func (p *piece) add(segment []byte) {
	p.segments, p.size = append(p.segments, segment), p.size+len(segment)
}

// span is a range of a row's text.
type span struct{ from, to int }

// show returns the row with only the given spans of its text, and a mark for each part left out.
func (r *row) show(spans ...span) piece {
	p := piece{first: r.first, last: r.last, row: r}
	cut := func() {
		p.add(fmt.Appendf(nil, cutMark, r.first))
		if p.seam == 0 {
			p.seam = len(p.segments)
		}
	}
	at := 0
	for _, s := range spans {
		if s.from >= s.to {
			continue
		}
		if s.from > at || at == 0 && r.startsMid {
			cut()
		}
		p.add(r.text[s.from:s.to])
		at = s.to
	}
	if at < len(r.text) || r.endsMid || at == 0 && r.startsMid {
		cut()
	}
	p.add([]byte{'\n'})
	if r.folded {
		p.add(fmt.Appendf(nil, repeatMark, r.last-r.first))
	}
	return p
}

func (r *row) whole() piece { return r.show(span{0, len(r.text)}) }

// size is the length of the whole row as shown.
func (r *row) size() int {
	if r.plain() {
		return len(r.text) + 1
	}
	if len(r.text) == 0 {
		return r.whole().size
	}
	return len(r.text) + r.marks(count(r.startsMid)+count(r.endsMid))
}

// marks is what the newline, the marks of n cuts and that of a fold add to the row's text.
func (r *row) marks(n int) int {
	size := 1 + n*len(fmt.Sprintf(cutMark, r.first))
	if r.folded {
		size += len(fmt.Sprintf(repeatMark, r.last-r.first))
	}
	return size
}

// canCut reports whether some of the row is worth showing in size bytes. Only
// the text of a single line is cut, so that a mark always names the right one.
func (r *row) canCut(size int) bool {
	const leastText = 8
	return size >= r.marks(2)+leastText && !r.summary && (r.folded || r.first == r.last)
}

// start and end return as much of one end of a long row as fits in size bytes.
func (r *row) start(size int) piece {
	return r.show(r.span(0, size-r.marks(1+count(r.startsMid))))
}

func (r *row) end(size int) piece {
	return r.show(r.span(len(r.text)-(size-r.marks(1+count(r.endsMid))), len(r.text)))
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}

// shortened returns the row in size bytes, if it can be cut: the ends of its
// line and, if that would hide the first alarming word, a window on that too.
func (r *row) shortened(size int) piece {
	if r.size() <= size || !r.canCut(size-r.marks(2)) {
		return r.whole()
	}
	n, room := len(r.text), size-r.marks(1+count(r.startsMid && r.endsMid))
	front, back := room*3/4, room/4
	switch {
	case r.startsMid:
		front, back = 0, room
	case r.endsMid:
		front, back = room, 0
	}
	at := firstAlarm(r.text)
	if hidden := at >= 0 && at >= front*3/4 && at < n-back; !hidden {
		return r.show(r.span(0, front), r.span(n-back, n))
	}
	room = size - r.marks(2)
	front, back = min(front, room/4), min(back, room/8)
	from := max(at-room/8, front)
	return r.show(r.span(0, front), r.span(from, min(from+room-front-back, n-back)), r.span(n-back, n))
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
