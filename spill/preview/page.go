package preview

import "bytes"

const pageSize = 4 << 10

// page is a piece of the stream. It holds whole lines, unless one is too long.
type page struct {
	text    []byte
	offset  int64 // of text[0] in the stream
	line    int64 // the number of the line that text[0] is in
	midLine bool  // that line began on an earlier page

	// sameSince, unless zero, is a line from which all lines up to this page's
	// end are the same. It lets a run be counted after its pages are gone.
	sameSince int64
	priority  float64 // how much the page is worth keeping
}

func (p *page) end() int64     { return p.offset + int64(len(p.text)) }
func (p *page) endsLine() bool { return bytes.HasSuffix(p.text, []byte{'\n'}) }

// before returns the part of the page that precedes an offset in the stream.
func (p *page) before(offset int64) []byte {
	return p.text[:min(max(offset-p.offset, 0), int64(len(p.text)))]
}

func countNewlines(text []byte) int64 { return int64(bytes.Count(text, []byte{'\n'})) }

// overflowInto moves p's unfinished last line to the blank page that follows it.
func (p *page) overflowInto(next *page) {
	newlines := countNewlines(p.text)
	*next = page{text: next.text[:0], line: p.line + newlines, midLine: newlines == 0}
	if newlines > 0 {
		cut := bytes.LastIndexByte(p.text, '\n') + 1
		p.text, next.text = p.text[:cut], append(next.text, p.text[cut:]...)
	}
	next.offset = p.end()
}

// repeatedLine returns the line, newline included, that p holds only copies of, or nil.
func (p *page) repeatedLine() []byte {
	n := bytes.IndexByte(p.text, '\n') + 1
	if n == 0 || p.midLine || !bytes.HasPrefix(p.text, p.text[n:]) {
		return nil
	}
	return p.text[:n]
}
