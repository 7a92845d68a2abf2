// Package retrieve reads and searches logs for a reader with little room:
// every answer stays within a budget and says how to go on.
package retrieve

import (
	"bufio"
	"errors"
	"io"
	"unicode/utf8"
)

// pieceSize bounds memory: a longer line comes in several pieces.
const pieceSize = 64 << 10

// piece is a line, or part of a long one.
type piece struct {
	text        []byte // without the line's end; valid until the next piece
	line        int64  // from 1
	offset      int64
	first, last bool // of its line
}

type lineReader struct {
	from    *bufio.Reader
	line    int64
	offset  int64
	midLine bool
	err     error
}

func newLineReader(from io.Reader) *lineReader {
	return &lineReader{from: bufio.NewReaderSize(from, pieceSize)}
}

func (r *lineReader) next() (p piece, ok bool) {
	text, err := r.from.ReadSlice('\n')
	full := errors.Is(err, bufio.ErrBufferFull)
	if err != nil && !full && !errors.Is(err, io.EOF) {
		r.err = err
		return p, false
	}
	if len(text) == 0 && !r.midLine {
		return p, false
	}
	if !r.midLine {
		r.line++
	}
	p = piece{text: text, line: r.line, offset: r.offset, first: !r.midLine, last: !full}
	r.offset, r.midLine = r.offset+int64(len(text)), full
	if err == nil {
		p.text = text[:len(text)-1]
	}
	return p, true
}

// runeStart moves i back to the start of the character that it falls in.
func runeStart(text []byte, i int) int {
	for back := 0; back < utf8.UTFMax && back <= i && i < len(text); back++ {
		if utf8.RuneStart(text[i-back]) {
			return i - back
		}
	}
	return i
}
