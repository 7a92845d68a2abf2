// Package preview turns a stream of any size into a short text that shows why
// a command failed.
//
// The work is split by what it costs. Write sees every byte, so it only cuts the
// stream into pages and keeps the first, the last and the most alarming. Render
// sees only those, so it can afford to clean, judge and rank each line.
package preview

import "bytes"

// LargeBudget is the budget above which a preview gives up some detail, so that it takes about three times its budget of memory to make.
const LargeBudget = 1 << 20

// Builder keeps what a preview needs of the bytes written to it. It is not safe
// for concurrent use.
type Builder struct {
	budget  int
	open    *page // still being filled
	kept    keeper
	triage  triage
	outline outline
	sawNUL  bool // in a page before the open one
}

// New returns a Builder for previews of at most budget bytes.
func New(budget int) *Builder {
	return &Builder{budget: budget, open: &page{line: 1}, kept: newKeeper(budget)}
}

// Write never fails and does not keep p. Pages end where their content says, so
// the preview is the same however the stream is split into writes.
func (b *Builder) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if len(b.open.text) == pageSize {
			b.turnPage()
		}
		n := min(len(rest), pageSize-len(b.open.text))
		b.open.text, rest = append(b.open.text, rest[:n]...), rest[n:]
	}
	return len(p), nil
}

func (b *Builder) turnPage() {
	full := b.open
	b.open = b.kept.blank()
	full.overflowInto(b.open)
	b.sawNUL = b.sawNUL || bytes.IndexByte(full.text, 0) >= 0
	b.triage.assess(full)
	b.outline.read(full)
	b.kept.add(full)
}

// size returns the bytes and lines written. A last line needs no newline to count.
func (b *Builder) size() (size, lines int64) {
	lines = b.open.line + countNewlines(b.open.text)
	if len(b.open.text) == 0 || b.open.endsLine() {
		lines--
	}
	return b.open.end(), lines
}

func (b *Builder) hasNUL() bool {
	return b.sawNUL || bytes.IndexByte(b.open.text, 0) >= 0
}
