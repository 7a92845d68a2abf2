package preview

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// blob is the latest run of binary data, which one row sums up.
type blob struct {
	row       int   // that row's index
	first     int64 // line number; zero before any binary data
	offset    int64
	textSince int // bytes of text since its last line
}

// near reports whether more data would belong to the blob. Binary files hold
// newlines and short strings, which make lines that look like text.
func (b blob) near() bool { return b.first > 0 && b.textSince < 1024 }

func (m *rowMaker) addBinary(l line) {
	// A failure among the data ends the blob, so that it is shown, unless a large budget has too many rows by now.
	const mostRows = 50_000
	crowded := m.coarse && len(m.rows) > mostRows
	if !m.blob.near() || !crowded && slices.ContainsFunc(m.rows[m.blob.row:], func(r row) bool { return r.cues.strong() }) {
		m.blob = blob{row: len(m.rows), first: m.shift + l.number, offset: l.offset}
	}
	m.blob.textSince = 0
	message := trailingText(l.raw)
	size := l.offset + int64(len(l.raw)-len(message)) - m.blob.offset
	r := row{first: m.blob.first, last: m.shift + l.number, summary: true}
	r.text = fmt.Appendf(nil, "[%s bytes of binary data in lines %d-%d]", humanize.Comma(size), r.first, r.last)
	m.rows = append(m.rows[:m.blob.row], r)
	if len(message) > 0 {
		m.add(line{raw: message, number: l.number, startsMid: true})
	}
}

// looksBinary reports whether a line is data rather than text. Text in a legacy
// encoding is invalid UTF-8 too, but it holds no control bytes. Less proof is
// needed near other data.
func looksBinary(raw []byte, nearData bool) bool {
	controls, invalid := junk(raw)
	if nearData {
		return (controls+invalid)*16 > len(raw) || bytes.IndexByte(raw, 0) >= 0
	}
	return len(raw) >= 8 && controls*32 > len(raw) && (controls+invalid)*4 > len(raw)
}

// junk counts the control bytes that terminal output has no use for, and the invalid ones.
func junk(raw []byte) (controls, invalid int) {
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c >= utf8.RuneSelf:
			_, n := utf8.DecodeRune(raw[i:])
			if i += n - 1; n == 1 {
				invalid++
			}
		case c < '\a', '\x0f' < c && c < ' ' && c != '\x1b':
			controls++
		}
	}
	return controls, invalid
}

// trailingText returns the message, if any, that was printed straight after
// some data and so shares its last line.
func trailingText(raw []byte) []byte {
	const shortest = 8 // fewer printable bytes in a row come about by chance
	raw = bytes.TrimSuffix(raw, []byte{'\r'})
	start := len(raw)
	for start > 0 && ' ' <= raw[start-1] && raw[start-1] <= '~' {
		start--
	}
	if len(raw)-start < shortest {
		return nil
	}
	return raw[start:]
}
