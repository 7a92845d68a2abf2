package preview

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// Options says how to render a preview.
type Options struct {
	// Budget is the most bytes to return. Zero means New's, which is also the limit.
	Budget int
	// Failed says that the command failed. The budget then goes to the lines
	// most likely to explain why, instead of to an unbroken head and tail.
	Failed bool
	// Unknown says that there is no exit status to go by. The head and tail keep
	// three quarters of the budget, and strong evidence of a failure may take the rest.
	Unknown bool
	// Read says that the command prints what it was asked for, as cat and git diff do. Unless it failed, nothing in its output is then noise or evidence.
	Read bool
	// Pointer is the path of the saved log, or empty when nothing was saved.
	Pointer string
	// Notices are single lines, shown verbatim after the pointer.
	Notices []string
	// Bytes and Lines are the counts to state, where the whole output was more
	// than the Builder was given. Zero means what it was given.
	Bytes, Lines int64
	// SkippedLines is how many lines the saved log has before the first byte written.
	SkippedLines int64
	// OmitHead is how many leading bytes the reader has seen already. They are
	// neither shown again nor marked as a gap.
	OmitHead int
	// Final says that the Builder will not be used again, so that Render may free its memory early.
	Final bool
}

// Render returns the preview of what has been written so far, and leaves the
// Builder as it was unless o.Final is set. The preview is valid UTF-8 and within the budget,
// except that a budget too small for the pointer and the notices gets those alone.
func (b *Builder) Render(o Options) string {
	budget := min(cmp.Or(o.Budget, b.budget), b.budget)
	pages := append(b.kept.pages(), b.open)
	makeRows := func(decode bool) []row { return b.makeRows(linesOf(pages, int64(o.OmitHead)), budget, o, nil, decode) }
	rows := makeRows(false)

	f := b.frame(o, pages, rows)
	if text, fits := f.whole(rows, budget); fits {
		return text
	}
	if f.room(rows, budget) < f.gapSize() {
		return f.pointer + f.notices
	}
	if f.saved && f.room(rows, budget) > leastForNotices {
		f.notices += b.advice(pages, o.Pointer)
	}
	isSuccess := !o.Failed && !o.Read && !o.Unknown
	decodes := (o.Failed || isSuccess) && slices.ContainsFunc(rows, b.isDecodable)
	if decodes {
		b.collectIfLarge()
		rows = makeRows(true)
	}
	passed := isSuccess && isPassingReport(rows)
	if decodes && !o.Failed && !passed {
		b.collectIfLarge()
		rows = makeRows(false) // again, because the two sets together would take twice the memory
	}
	b.dropPagesIf(o.Final)
	switch {
	case o.Failed:
		return f.explained(rows, budget)
	case passed:
		return f.summarised(rows, budget)
	}
	return f.withEnds(rows, budget, o, b.outline.with(b.open))
}

// isDecodable reports whether a row is JSON, and not too long to be shown as the text inside it.
func (b *Builder) isDecodable(r row) bool {
	isGiant := b.budget > LargeBudget && len(r.text) > LargeBudget
	return !isGiant && looksLikeJSON(line{raw: r.text, startsMid: r.startsMid, endsMid: r.endsMid})
}

// dropPagesIf frees the pages, once their rows are made, for the preview's text to take their memory.
func (b *Builder) dropPagesIf(final bool) {
	if final {
		b.kept = keeper{}
		b.collectIfLarge()
	}
}

// collectIfLarge frees what one step has left before the next takes as much. The collector
// would not start in time by itself, because a step may be a single allocation of many MiB.
func (b *Builder) collectIfLarge() {
	if size, _ := b.size(); min(size, int64(b.budget)) > 4*LargeBudget {
		runtime.GC()
	}
}

func (b *Builder) frame(o Options, pages []*page, rows []row) frame {
	size, lines := b.size()
	f := frame{
		first:    o.SkippedLines + lineAt(pages, int64(o.OmitHead)),
		last:     o.SkippedLines + lines,
		saved:    o.Pointer != "",
		hasParts: slices.ContainsFunc(rows, func(r row) bool { return r.isPart() }),
		unended:  !b.open.endsLine(),
	}
	if int64(o.OmitHead) >= size {
		f.first = f.last + 1
	}
	chars := humanize.Comma(cmp.Or(o.Bytes, size))
	if f.saved {
		// These three lines are PraisonAI's, and programs parse them.
		f.pointer = fmt.Sprintf("...[%s chars / %s lines truncated in preview]...\n", chars, humanize.Comma(cmp.Or(o.Lines, lines))) +
			"Full output saved to: " + strings.ToValidUTF8(o.Pointer, "\uFFFD") + "\n" +
			"Use read_file/grep on that path to inspect the omitted region (do NOT re-run the command through head/tail).\n"
	} else {
		f.pointer = fmt.Sprintf("...[%s chars, showing first/last portions]...\n", chars)
	}
	for _, notice := range o.Notices {
		f.notices += strings.ToValidUTF8(notice, "\uFFFD") + "\n"
	}
	return f
}
