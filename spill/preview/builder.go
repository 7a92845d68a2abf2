// Package preview turns a stream of any size into a short text that shows why a command failed.
package preview

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// Options says how to render a preview.
type Options struct {
	Budget       int
	Failed       bool
	Unknown      bool
	Pointer      string
	Notices      []string
	Bytes, Lines int64
	SkippedLines int64
	OmitHead     int
}

// Builder keeps what a preview needs of the bytes written to it.
type Builder struct {
	budget       int
	head, tail   []byte
	bytes, lines int64
}

// New returns a Builder for previews of at most budget bytes.
func New(budget int) *Builder { return &Builder{budget: budget} }

// Write never fails and does not keep p.
func (b *Builder) Write(p []byte) (int, error) {
	b.bytes += int64(len(p))
	b.lines += int64(bytes.Count(p, []byte{'\n'}))
	b.head = append(b.head, p[:min(len(p), b.budget-len(b.head))]...)
	b.tail = append(b.tail, p[max(0, len(p)-b.budget):]...)
	b.tail = b.tail[max(0, len(b.tail)-b.budget):]
	return len(p), nil
}

// Render returns the preview of what has been written so far.
func (b *Builder) Render(o Options) string {
	if o.Budget == 0 {
		o.Budget = b.budget
	}
	lines := b.lines
	if len(b.tail) > 0 && b.tail[len(b.tail)-1] != '\n' {
		lines++
	}
	if o.Bytes == 0 {
		o.Bytes, o.Lines = b.bytes, lines
	}
	middle := fmt.Sprintf("...[%s chars, showing first/last portions]...\n", humanize.Comma(o.Bytes))
	if o.Pointer != "" {
		middle = fmt.Sprintf("...[%s chars / %s lines truncated in preview]...\nFull output saved to: %s\n"+
			"Use read_file/grep on that path to inspect the omitted region (do NOT re-run the command through head/tail).\n",
			humanize.Comma(o.Bytes), humanize.Comma(o.Lines), o.Pointer)
	}
	for _, notice := range o.Notices {
		middle += notice + "\n"
	}
	room := (o.Budget - len(middle) - 64) / 2
	if room <= 0 {
		return middle
	}
	head := b.head[:min(room, len(b.head))]
	tail := b.tail[len(b.tail)-min(room, len(b.tail), int(b.bytes)-len(head)):]
	first := o.SkippedLines + int64(bytes.Count(head, []byte{'\n'})) + 1
	last := o.SkippedLines + b.lines - int64(bytes.Count(tail, []byte{'\n'}))
	if o.Pointer != "" && first <= last {
		middle += fmt.Sprintf("[lines %d-%d omitted]\n", first, last)
	}
	head = head[min(o.OmitHead, len(head)):]
	if len(head) > 0 && head[len(head)-1] != '\n' {
		middle = "\n" + middle
	}
	return strings.ToValidUTF8(string(head)+middle+string(tail), "?")
}
