package spill

import (
	"bytes"
	"unsafe"

	"spillway/spill/preview"
)

// This file keeps a stream from holding more copies of its output than it must, which matters at a large budget.

// appendWithin is append for output that will never pass limit. It doubles the capacity, but not beyond that.
func appendWithin(held, p []byte, limit int) []byte {
	if size := len(held) + len(p); size > cap(held) {
		held = append(make([]byte, 0, max(size, min(2*cap(held), limit))), held...)
	}
	return append(held, p...)
}

// onlyStart frees most of a large stream's held output. It keeps at least the first n bytes.
func onlyStart(held []byte, n int) []byte {
	if n = max(n, preview.LargeBudget); len(held) > n {
		return bytes.Clone(held[:n])
	}
	return held
}

// asString returns held output without copying it. That is safe because such output is only ever appended to.
func asString(held []byte) string { return unsafe.String(unsafe.SliceData(held), len(held)) }
