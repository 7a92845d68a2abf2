package preview

import (
	"bytes"
	"path"
	"strings"
	"unicode/utf8"
)

const nulNotice = "The output holds NUL bytes: search it with grep -a."

// advice says what works on a log where plain tools will not.
func (b *Builder) advice(pages []*page, pointer string) (notices string) {
	if b.hasNUL() {
		return nulNotice + "\n"
	}
	var coloured, giant bool
	var foreign, binary int // lines that are not UTF-8
	for _, p := range pages {
		coloured, giant = coloured || colourSplitsWord(p.text), giant || p.midLine && bytes.IndexByte(p.text, '\r') < 0
		for line := range bytes.Lines(p.text) {
			switch {
			case len(line) == pageSize || p.midLine || utf8.Valid(line): // a page may end inside a character
			case looksBinary(line, false):
				binary++
			default:
				foreign++
			}
		}
	}
	id := strings.ToValidUTF8(strings.TrimSuffix(path.Base(pointer), ".txt"), "\uFFFD")
	if coloured {
		notices += "[spillway: colour codes split words; use: spillway log grep PATTERN " + id + "]\n"
	}
	if giant {
		notices += "[spillway: it has a giant line, so read it in parts: spillway log read " + id + " --bytes 0-9000]\n"
	}
	if foreign > 1 && binary == 0 {
		notices += "[spillway: it is not UTF-8, so convert it first, as with: iconv -f latin1 -t utf-8]\n"
	}
	return notices
}

// colourSplitsWord looks for a colour code with text close on both sides, as in "error" + ":", where grep would miss the two together.
func colourSplitsWord(text []byte) bool {
	for {
		at := bytes.Index(text, []byte("\x1b["))
		if at < 0 {
			return false
		}
		end := at
		for hasAnyPrefix(text[end:], "\x1b[") {
			end = min(len(text), 1+skipWhile(text, end+2, func(c byte) bool { return !isLetter(c) }))
		}
		if before, after := byteAt(text, at-1), byteAt(text, end); before > ' ' && after > ' ' && (isAlnum(before) || isAlnum(after)) {
			return true
		}
		text = text[end:]
	}
}
