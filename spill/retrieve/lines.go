// Package retrieve reads and searches logs for a reader with little room:
// every answer stays within a budget and says how to go on.
package retrieve

import (
	"bufio"
	"bytes"
	"context"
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

// cancellable fails once its context has ended.
type cancellable struct {
	ctx  context.Context
	from io.Reader
}

func (c *cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.from.Read(p)
}

// growingReads starts with a small read and doubles it, for a reader that most often wants one short line.
type growingReads struct {
	from io.Reader
	size int
}

func (g *growingReads) Read(p []byte) (int, error) {
	g.size = min(max(2*g.size, 1<<10), pieceSize)
	return g.from.Read(p[:min(len(p), g.size)])
}

// linesBack returns the start of the line that lies count lines before the one at an offset, or 0 if there are fewer.
// The offset may also be the log's end.
func linesBack(log *io.SectionReader, offset, count int64) (int64, error) {
	if count == 0 {
		return offset, nil
	}
	block := make([]byte, 16<<10)
	for end := offset - 1; end > 0; { // the byte before the offset ends the first of those lines
		text := block[:min(end, int64(len(block)))]
		end -= int64(len(text))
		if _, err := log.ReadAt(text, end); err != nil {
			return 0, err
		}
		for at := bytes.LastIndexByte(text, '\n'); at >= 0; at = bytes.LastIndexByte(text[:at], '\n') {
			if count--; count == 0 {
				return end + int64(at) + 1, nil
			}
		}
	}
	return 0, nil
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
