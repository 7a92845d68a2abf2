package preview

import (
	"bytes"
	"fmt"
	"iter"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"spillway/spill/clean"
)

// row is the unit that a preview shows or omits: usually one cleaned line, but
// also a few tiny ones, a folded run of repeats, or a summary of binary data.
type row struct {
	text               []byte // without the last newline
	first, last        int64  // line numbers
	startsMid, endsMid bool   // the start, or the end, of the line is missing
	folded             bool   // text stands for each of the lines
	cues               cues
}

// tinyRow is the size up to which lines share a row, which keeps the rows'
// memory in proportion to their text.
const tinyRow = 24

// rowMaker turns lines into rows.
type rowMaker struct {
	fold   bool  // runs of repeats
	judged bool  // rows need their cues
	shift  int64 // added to line numbers

	rows []row
	text []byte // where the rows' text is stored

	run     line  // the first of a run of repeats, or of binary lines, that is not a row yet
	runLast int64 // zero when there is no run
	runEnd  int64 // the offset at which a binary run ends; zero for repeats
}

func (m rowMaker) make(lines iter.Seq[line]) []row {
	for l := range lines {
		switch {
		case looksBinary(l.raw, m.runEnd > 0):
			m.addBinary(l)
		case m.repeats(l):
			m.runLast = l.number
		default:
			m.endRun()
			m.startRun(l)
		}
	}
	m.endRun()
	return m.rows
}

func (m *rowMaker) startRun(l line) {
	l.raw = append(m.run.raw[:0], l.raw...)
	m.run, m.runLast = l, l.number
}

func (m *rowMaker) repeats(l line) bool {
	follows := l.number == m.runLast+1 || 0 < l.sameSince && l.sameSince <= m.runLast
	return m.fold && m.runLast > 0 && m.runEnd == 0 && follows &&
		l.whole() && m.run.whole() && bytes.Equal(l.raw, m.run.raw)
}

func (m *rowMaker) addBinary(l line) {
	if m.runEnd == 0 {
		m.endRun()
		m.startRun(l)
	}
	message := trailingText(l.raw)
	m.run.raw = append(m.run.raw[:0], message...)
	m.runLast, m.runEnd = l.number, l.offset+int64(len(l.raw)-len(message))
}

func (m *rowMaker) endRun() {
	switch l, copies := m.run, m.runLast-m.run.number; {
	case m.runLast == 0:
	case m.runEnd > 0:
		r := row{first: m.shift + l.number, last: m.shift + m.runLast}
		r.text = fmt.Appendf(nil, "[%s bytes of binary data in lines %d-%d]", humanize.Comma(m.runEnd-l.offset), r.first, r.last)
		m.rows = append(m.rows, r)
		m.add(line{raw: l.raw, number: m.runLast, startsMid: true})
	case copies*int64(len(l.raw)+1) > int64(len(repeatMark)):
		r := m.row(l)
		r.last, r.folded = m.shift+m.runLast, true
		m.rows = append(m.rows, r)
	default:
		for ; l.number <= m.runLast; l.number++ {
			m.add(l)
		}
	}
	m.runLast, m.runEnd = 0, 0
}

func (m *rowMaker) add(l line) {
	r := m.row(l)
	if !l.whole() && len(r.text) == 0 {
		return
	}
	if n := len(m.rows); n == 0 || !m.rows[n-1].absorb(r) {
		m.rows = append(m.rows, r)
	}
}

func (m *rowMaker) row(l line) row {
	r := row{first: m.shift + l.number, last: m.shift + l.number, startsMid: l.startsMid, endsMid: l.endsMid}
	raw := l.raw
	if !l.whole() && bytes.IndexByte(bytes.TrimRight(raw, "\r"), '\r') >= 0 {
		// Only the last frame of a progress bar counts: it lacks nothing, and the others say nothing.
		if r.startsMid = false; l.endsMid {
			return r
		}
	}
	if cap(m.text)-len(m.text) <= len(raw) {
		m.text = make([]byte, 0, len(raw)+4*pageSize)
	}
	start := len(m.text)
	m.text = append(clean.Line(m.text, raw), '\n')
	r.text = m.text[start : len(m.text)-1]
	// A page may end inside a character.
	if r.startsMid {
		r.text = bytes.TrimPrefix(r.text, []byte(string(utf8.RuneError)))
	}
	if r.endsMid {
		r.text = bytes.TrimSuffix(r.text, []byte(string(utf8.RuneError)))
	}
	if m.judged {
		r.cues = judge(r.text, raw)
	}
	return r
}

// absorb takes in the next row if both are tiny. Appending overwrites nothing
// that is still needed: at most next's own text, with itself.
func (r *row) absorb(next row) bool {
	if len(r.text)+len(next.text) >= tinyRow || next.first != r.last+1 || !r.plain() || !next.plain() {
		return false
	}
	r.text = append(append(r.text, '\n'), next.text...)
	r.last = next.last
	r.cues = (r.cues|next.cues)&^(passing|blank) | r.cues&next.cues
	return true
}

func (r *row) plain() bool { return !r.folded && !r.startsMid && !r.endsMid }
