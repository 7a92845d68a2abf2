package preview

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"spillway/spill/clean"
)

const (
	// An outline stops at these limits, which bound its time and its memory.
	maxOutlined    = 64 << 20
	maxSections    = 5000
	longestName    = 200
	maxLinesPerHit = 12
)

// shape is a kind of output that has sections.
type shape int

const (
	noShape shape = iota
	diffShape
	hitsShape
	documentShape
)

// section is a file in a diff, a file's hits in a search, or a top-level key of a JSON document.
type section struct {
	name         string
	line, offset int64
	// size counts changed lines, hits or bytes.
	size int64
}

// outline lists the sections of a stream as its pages go by. The first page decides the shape.
type outline struct {
	shape    shape
	sections []section
	// stoppedAt is the line at which a limit was reached, or 0.
	stoppedAt int64
	document  documentScanner
}

// with returns a copy that has also read the last page.
func (o outline) with(last *page) *outline {
	o.sections, o.document.key = slices.Clone(o.sections), slices.Clone(o.document.key)
	o.read(last)
	return &o
}

func (o *outline) read(p *page) {
	if p.offset == 0 {
		o.shape = shapeOfStart(p.text)
	}
	if o.shape == noShape || o.stoppedAt > 0 {
		return
	}
	if p.offset > maxOutlined || len(o.sections) > maxSections {
		o.stoppedAt = p.line
		return
	}
	if o.shape == documentShape {
		o.document.read(p, o)
		return
	}
	number := p.line
	for line := range bytes.Lines(p.text) {
		if number > p.line || !p.midLine {
			o.readLine(withoutColour(line), number)
		}
		number++
	}
}

func withoutColour(line []byte) []byte {
	if bytes.IndexByte(line, '\x1b') < 0 {
		return bytes.TrimRight(line, "\r\n")
	}
	return cleanLine(line)
}

func cleanLine(line []byte) []byte { return clean.Line(nil, bytes.TrimSuffix(line, []byte("\n"))) }

func shapeOfStart(text []byte) shape {
	lines, hits := 0, 0
	for line := range bytes.Lines(text) {
		line = withoutColour(line)
		if hasAnyPrefix(line, "diff --git ", "diff --cc ", "diff -", "@@ -") || isStat(line) {
			return diffShape
		}
		lines, hits = lines+1, hits+count(fileOfHit(line) != nil)
	}
	switch start := bytes.TrimSpace(text); {
	case hasAnyPrefix(start, "{") && hasAnyPrefix(bytes.TrimSpace(start[1:]), `"`), hasAnyPrefix(start, "[") && hasAnyPrefix(bytes.TrimSpace(start[1:]), "{", `"`, "["):
		return documentShape
	case hits > 1 && hits*maxLinesPerHit >= lines: // with context, most lines are no hits
		return hitsShape
	}
	return noShape
}

// isStat recognises a line of the list that `git diff --stat -p` prints before the diff.
func isStat(line []byte) bool {
	return hasAnyPrefix(line, " ") && containsAny(line, " | ") && hasAnySuffix(line, " +", "++", "+-", "--", " -")
}

// fileOfHit returns the path at the start of one of grep's lines, or nil.
func fileOfHit(line []byte) []byte {
	file, _, found := bytes.Cut(line[:min(len(line), longestName)], []byte(":"))
	if !found || !bytes.ContainsAny(file, "./") || isDigit(byteAt(file, 0)) || bytes.ContainsAny(file, " \t\"[(=") {
		return nil
	}
	return file
}

func (o *outline) readLine(line []byte, number int64) {
	last := len(o.sections) - 1
	start := func(name []byte) {
		o.sections = append(o.sections, section{name: string(cleanLine(name[:min(len(name), longestName)])), line: number})
	}
	switch {
	case o.shape == hitsShape:
		if file := fileOfHit(line); file != nil {
			if last < 0 || o.sections[last].name != string(file) {
				start(file)
			}
			o.sections[len(o.sections)-1].size++
		}
	case hasAnyPrefix(line, "diff -"):
		if at := bytes.LastIndex(line, []byte(" b/")); at >= 0 {
			start(line[at+len(" b/"):])
		} else {
			start(line[bytes.LastIndexByte(line, ' ')+1:])
		}
	case hasAnyPrefix(line, "+++ "):
		const longestHeader = 8 // lines from "diff" to here
		if name, _, _ := bytes.Cut(line[len("+++ "):], []byte("\t")); last < 0 || number-o.sections[last].line > longestHeader {
			start(name)
		}
	case last >= 0 && hasAnyPrefix(line, "+", "-") && !hasAnyPrefix(line, "--- "):
		o.sections[last].size++
	}
}

// ofGap lists the sections that lie between a head and a tail, in at most room bytes. It returns "" if there is nothing worth listing.
func (o *outline) ofGap(head, tail []piece, shift int64, room int) string {
	sections := o.sections
	if o.shape == documentShape && !o.document.isOne() {
		return ""
	}
	// The section that the head ends in goes on in the gap.
	for len(head) > 0 && len(sections) > 1 && shift+sections[1].line < head[len(head)-1].last {
		sections = sections[1:]
	}
	for len(tail) > 0 && len(sections) > 0 && shift+sections[len(sections)-1].line > tail[0].first {
		sections = sections[:len(sections)-1]
	}
	if len(sections) == 0 || len(o.sections) < 2 && o.shape != documentShape {
		return ""
	}
	text, whole := o.list(sections, shift, room)
	// Files that do not fit are merged into their folders.
	for depth := 4; !whole && depth > 0 && o.shape != documentShape; depth-- {
		text, whole = o.list(byFolder(sections, depth), shift, room)
	}
	return text
}

// list reports whether all of the sections fit.
func (o *outline) list(sections []section, shift int64, room int) (text string, whole bool) {
	title := map[shape]string{diffShape: "the diff's files (changed lines)", hitsShape: "the files (hits)", documentShape: "the top-level keys (size)"}[o.shape]
	where, end := "line", ""
	if o.shape == documentShape && o.document.lines <= 1 {
		where = "byte"
	}
	text = fmt.Sprintf("[spillway: in the gap, by the log's %s: %s]\n", where, title)
	if o.stoppedAt > 0 {
		end = fmt.Sprintf("[spillway: this outline stops at line %d]\n", shift+o.stoppedAt)
	}
	for i, s := range sections {
		at, size := shift+s.line, humanize.Comma(s.size)
		if where == "byte" {
			at = s.offset
		}
		if o.shape == documentShape {
			size = humanize.Bytes(uint64(s.size))
		}
		line, more := fmt.Sprintf("  %d %s (%s)\n", at, s.name, size), fmt.Sprintf("[spillway: and %d more]\n", len(sections)-i)
		if len(text)+len(line)+len(end)+len(more)*count(i < len(sections)-1) > room {
			if i == 0 {
				return "", false
			}
			return text + more + end, false
		}
		text += line
	}
	return text + end, true
}

// byFolder merges neighbouring sections whose paths agree to a depth. One with no such neighbour keeps its name.
func byFolder(sections []section, depth int) (merged []section) {
	var lastFolder string
	for _, s := range sections {
		parts := strings.Split(path.Clean(s.name), "/")
		folder := strings.Join(parts[:min(depth, len(parts)-1)], "/") + "/"
		if last := len(merged) - 1; len(parts) > 1 && folder == lastFolder {
			merged[last].name, merged[last].size = folder, merged[last].size+s.size
		} else {
			merged = append(merged, s)
		}
		lastFolder = folder
	}
	return merged
}
