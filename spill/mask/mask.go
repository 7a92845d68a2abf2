// Package mask overwrites the secrets in a byte stream with asterisks, keeping
// its length and its line count.
//
// Each kind of secret is a rule: a literal trigger, and code that reads on from
// it through a cursor. A sieve finds the triggers, so most bytes meet no rule.
// Rules never see each other's masks, and one that runs out of input is tried
// again when there is more, so the result does not depend on how the stream is
// split into writes.
package mask

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

// blockSize bounds the memory that one large write takes.
const blockSize = 256 << 10

// Writer masks what is written to it and passes it on. It is not safe for
// concurrent use.
type Writer struct {
	w       io.Writer
	err     error
	scanner *scanner
	sent    int64 // the stream offset up to which w has the text
	covered int64 // where the masks applied so far end; may lie beyond sent
	count   int
	scratch []byte
}

// NewWriter masks what is written to it and passes it on to w.
func NewWriter(w io.Writer, secrets Secrets, scope Scope) *Writer {
	return &Writer{w: w, scanner: newScanner(secrets.rules(scope), secrets.patterns)}
}

// Write passes on all of p but a tail, of at most 16 KiB, that may yet turn out
// to be part of a secret. It neither modifies nor keeps p. Once the underlying
// writer has failed, every call returns its error.
func (m *Writer) Write(p []byte) (int, error) {
	written := 0
	for block := range slices.Chunk(p, blockSize) {
		if m.pass(block, false); m.err != nil {
			break
		}
		written += len(block)
	}
	return written, m.err
}

// Close flushes what is held back. It does not close the underlying writer.
func (m *Writer) Close() error {
	m.pass(nil, true)
	return m.err
}

// Count returns the number of secrets masked so far. Masks that overlap count
// once, and so does a private key.
func (m *Writer) Count() int { return m.count }

func (m *Writer) pass(block []byte, last bool) {
	if m.err != nil {
		return
	}
	settled := m.scanner.scan(block, last)
	if settled <= m.sent {
		return
	}
	text := m.masked(m.scanner.slice(m.sent, settled), m.scanner.takeSpans(settled))
	m.sent = settled
	_, m.err = m.w.Write(text)
}

// masked applies spans to text, which starts at m.sent. It works on a copy,
// since the rules may read the text again.
func (m *Writer) masked(text []byte, spans []span) []byte {
	if len(spans) == 0 && m.covered <= m.sent {
		return text
	}
	m.scratch = append(m.scratch[:0], text...)
	m.overwrite(m.sent, m.covered)
	slices.SortFunc(spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.secrets, b.secrets))
	})
	for _, s := range spans {
		if s.start >= m.covered {
			m.count += s.secrets
		}
		m.overwrite(max(s.start, m.covered), s.end)
		m.covered = max(m.covered, s.end)
	}
	return m.scratch
}

func (m *Writer) overwrite(start, end int64) {
	size := int64(len(m.scratch))
	if start < end {
		overwrite(m.scratch[min(start-m.sent, size):min(end-m.sent, size)])
	}
}

// overwrite turns text into a mask, and leaves its line ends.
func overwrite(text []byte) {
	for i, b := range text {
		if b != '\n' && b != '\r' {
			text[i] = '*'
		}
	}
}

// String returns s with its secrets masked.
func String(s string, secrets Secrets, scope Scope) string {
	var masked strings.Builder
	m := NewWriter(&masked, secrets, scope)
	m.pass([]byte(s), true)
	return masked.String()
}

const noticeEnd = " masked with *** by Spillway; the real output has no masks, so never write one into a file]"

// PartNotice is Notice for a part of a log, whose masks were not counted.
const PartNotice = "[secrets here are" + noticeEnd

// Notice is the line, without its line end, that tells a reader about count masks.
func Notice(count int) string {
	if count == 1 {
		return "[1 secret" + noticeEnd
	}
	return fmt.Sprintf("[%d secrets%s", count, noticeEnd)
}

// MayShow reports whether a part of a log that has masks may hold one. Only a password in a URL, or a cookie, has a shorter mask than three bytes.
func MayShow(text string) bool {
	return strings.Contains(text, "***") || strings.Contains(text, "*@") || strings.Contains(text, "=*")
}
