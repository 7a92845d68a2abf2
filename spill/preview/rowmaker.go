package preview

import (
	"bytes"
	"iter"

	"spillway/spill/clean"
)

// rowMaker turns lines into rows.
type rowMaker struct {
	terse  bool           // fold runs of repeats, and drop padding at the end of a line
	judged bool           // give rows their cues
	decode bool           // take the text out of JSON
	shift  int64          // added to line numbers
	seen   map[int64]bool // by line number
	tiny   int            // the size up to which lines share a row
	coarse bool           // the budget is large, so rows must be few whatever the lines are

	rows []row
	text []byte // where the rows' text is stored
	blob blob

	run     line  // waits to see how often it repeats
	runLast int64 // the number of its last copy; zero when no line waits
}

func (b *Builder) makeRows(lines iter.Seq[line], budget int, o Options, seen map[int64]bool, decode bool) []row {
	m := rowMaker{
		terse:  o.Failed,
		judged: o.Failed || !o.Read,
		decode: decode,
		shift:  o.SkippedLines,
		seen:   seen,
		// More text is kept for a larger budget; coarser rows keep their number down.
		tiny: max(leastTiny, budget>>12),
	}
	if b.budget > LargeBudget {
		m.coarse, m.tiny = true, b.budget>>12
	}
	for l := range lines {
		switch {
		case m.repeats(l):
			m.runLast = l.number
		case looksBinary(l.raw, m.blob.near()):
			m.endRun()
			m.addBinary(l)
		case m.isGiant(l):
			m.endRun()
			m.blob.textSince += len(l.raw) + 1
			m.addGiant(l)
		default:
			m.endRun()
			m.blob.textSince += len(l.raw) + 1
			l.raw = append(m.run.raw[:0], l.raw...)
			m.run, m.runLast = l, l.number
		}
	}
	m.endRun()
	placeRows(m.rows)
	markNoise(m.rows)
	return m.rows
}

func (m *rowMaker) repeats(l line) bool {
	follows := l.number == m.runLast+1 || 0 < l.sameSince && l.sameSince <= m.runLast
	follows = follows && m.seen[l.number] == m.seen[m.run.number]
	return m.terse && m.runLast > 0 && follows && l.whole() && m.run.whole() && bytes.Equal(l.raw, m.run.raw)
}

// endRun folds the waiting line with its copies, if that is shorter than showing them.
func (m *rowMaker) endRun() {
	l, last := m.run, m.runLast
	if last == 0 {
		return
	}
	m.runLast = 0
	worthFolding := len(repeatMark)
	if m.coarse {
		worthFolding = m.tiny
	}
	if (last-l.number)*int64(len(l.raw)+1) > int64(worthFolding) {
		r := m.row(l)
		r.last, r.folded = m.shift+last, true
		m.rows = append(m.rows, r)
		return
	}
	for ; l.number <= last; l.number++ {
		m.add(l)
	}
}

// placeRows gives each row its index, its indentation and its heading.
func placeRows(rows []row) {
	var open []int // the rows that later ones may be indented under, outermost first
	for i := range rows {
		r := &rows[i]
		text := trimTimestamp(r.text)
		r.index, r.indent = i, skipWhile(text, 0, func(c byte) bool { return c == ' ' || c == '\t' })
		if i > 0 && !r.follows(&rows[i-1]) {
			open = open[:0]
		}
		if r.cues.any(blank) {
			continue
		}
		// A column of line numbers is aligned to the right, so a digit's indentation says little.
		for len(open) > 0 && (rows[open[len(open)-1]].indent >= r.indent || isDigit(byteAt(rows[open[len(open)-1]].text, rows[open[len(open)-1]].indent)) && isDigit(byteAt(text, r.indent))) {
			open = open[:len(open)-1]
		}
		if len(open) > 0 {
			r.heading = i - open[len(open)-1]
		}
		open = append(open, i)
	}
}

// add makes a line's rows: one, unless it is JSON or hides a failure behind a carriage return.
func (m *rowMaker) add(l line) {
	var added bool
	if m.decode && looksLikeJSON(l) {
		added = m.addJSON(l)
	} else if hidesFailure(l.raw) {
		added = m.addFrames(l)
	}
	if !added {
		m.push(m.row(l))
	}
}

// addGiant leaves out the middle of a line that cleaning would make much longer, as if its pages had not been kept.
func (m *rowMaker) addGiant(l line) {
	size, cleaned := len(l.raw), cleanedSizeAtMost(l.raw)
	if cleaned < size+size/8 {
		m.add(l)
		return
	}
	start, end, keep := l, l, int(int64(size)*int64(size)/int64(cleaned)/2)
	start.raw, start.endsMid = l.raw[:keep], true
	end.raw, end.startsMid = l.raw[size-keep:], true
	m.add(start)
	m.add(end)
}

// cleanedSizeAtMost allows for each NUL and each invalid byte to become three.
func cleanedSizeAtMost(raw []byte) int {
	if len(raw) <= pageSize { // not worth counting
		return 3 * len(raw)
	}
	controls, invalid := junk(raw)
	return len(raw) + 2*(controls+invalid)
}

// addJSON adds the lines of text inside a line of JSON, and reports whether there were any.
// At a large budget it leaves a line alone if decoding it would take much more memory than the line does.
func (m *rowMaker) addJSON(l line) (added bool) {
	if m.isGiant(l) {
		return false
	}
	parts, size := textOfJSON(l.raw), 0
	for _, part := range parts {
		size += len(part)
	}
	if m.coarse && size > len(l.raw) {
		return false
	}
	for i, part := range parts {
		r := m.row(line{raw: []byte(part), number: l.number})
		r.partBefore, r.partAfter, r.decoded = i > 0 || l.startsMid, i < len(parts)-1 || l.endsMid, true
		m.push(r)
	}
	return len(parts) > 0
}

// addFrames adds a line's whole frames, and reports whether it has any.
func (m *rowMaker) addFrames(l line) (added bool) {
	raw := bytes.TrimRight(l.raw, "\r")
	i, last := 0, bytes.Count(raw, []byte{'\r'})
	for frame := range bytes.SplitSeq(raw, []byte{'\r'}) {
		if isFragment := i == 0 && l.startsMid || i == last && l.endsMid; !isFragment {
			r := m.row(line{raw: frame, number: l.number})
			r.partBefore, r.partAfter = i > 0, i < last
			m.push(r)
			added = true
		}
		i++
	}
	return added
}

// push adds a row, unless the one before can take it in.
func (m *rowMaker) push(r row) {
	if n := len(m.rows); n > 0 && (m.rows[n-1].absorb(r, m.tiny) || m.coarse && m.rows[n-1].absorbPart(r, m.tiny)) {
		return
	}
	m.rows = append(m.rows, r)
}

// isGiant reports whether a line is too long to make a further copy of. Only a large budget keeps enough of one for that to matter.
func (m *rowMaker) isGiant(l line) bool { return m.coarse && len(l.raw) > LargeBudget }

func (m *rowMaker) row(l line) row {
	r := row{first: m.shift + l.number, last: m.shift + l.number, startsMid: l.startsMid, endsMid: l.endsMid, seen: m.seen[l.number]}
	if !l.whole() && bytes.IndexByte(bytes.TrimRight(l.raw, "\r"), '\r') >= 0 {
		// Only the last frame of a progress bar counts: it lacks nothing, and the others say nothing.
		if r.startsMid = false; l.endsMid {
			return r
		}
	}
	r.text = m.cleaned(l.raw)
	// A page may end inside a character.
	if r.startsMid {
		r.text = bytes.TrimPrefix(r.text, []byte("\uFFFD"))
	}
	if r.endsMid {
		r.text = bytes.TrimSuffix(r.text, []byte("\uFFFD"))
	}
	if m.judged && (len(r.text) == 0 || skipWhile(r.text, 0, isDigit) < len(r.text)) { // a bare number has no cues
		r.cues = judge(r.text, l.raw)
	}
	return r
}

// cleaned stores a line's text, followed by a byte for absorb's newline.
func (m *rowMaker) cleaned(raw []byte) []byte {
	const padding = 8 // fewer trailing spaces may be just what a test complains of
	// A row that outgrows its block, or spans two, is copied, so blocks are many rows long.
	if need := cleanedSizeAtMost(raw); cap(m.text)-len(m.text) <= need {
		m.text = make([]byte, 0, need+max(4*pageSize, 64*m.tiny))
	}
	start := len(m.text)
	m.text = append(clean.Line(m.text, raw), '\n')
	text := m.text[start : len(m.text)-1]
	if unpadded := bytes.TrimRight(text, " "); m.terse && len(text)-len(unpadded) >= padding {
		return unpadded
	}
	return text
}
