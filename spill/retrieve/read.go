package retrieve

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"spillway/spill/clean"
	"spillway/spill/preview"
)

// noticeRoom is kept in the budget for the line that says how to go on.
const noticeRoom = 120

// Range is lines from 1, or bytes from 0. It includes both ends.
type Range struct {
	Bytes    bool
	From, To int64
}

// ParseRange reads "A-B", "A-" or "A". It also takes sed's "A,B".
func ParseRange(text string, inBytes bool) (Range, error) {
	r, unit, lowest := Range{Bytes: inBytes, To: math.MaxInt64}, "lines", int64(1)
	if inBytes {
		unit, lowest = "bytes", 0
	}
	from, to, spans := strings.Cut(strings.NewReplacer(",", "-", ":", "-", "–", "-", " ", "").Replace(text), "-")
	var err error
	if r.From, err = strconv.ParseInt(from, 10, 64); err == nil && to != "" {
		r.To, err = strconv.ParseInt(to, 10, 64)
	} else if !spans {
		r.To = r.From
	}
	if err != nil || r.From < lowest || r.To < r.From {
		return r, fmt.Errorf("%s must be a range such as 400-450 or 400-, counted from %d, not %q", unit, lowest, text)
	}
	return r, nil
}

func (r Range) String() string {
	if r.To == math.MaxInt64 {
		return fmt.Sprintf("%d-", r.From)
	}
	return fmt.Sprintf("%d-%d", r.From, r.To)
}

// Hints is how a text tells its reader to get what was left out.
type Hints struct {
	LogID string
	// Off is for a program, whose text must be the log's alone.
	Off bool
}

// pastEndError is a range that starts after the log's end.
type pastEndError struct {
	length int64
	unit   string
}

func (e pastEndError) Error() string { return fmt.Sprintf("the log has %d %s", e.length, e.unit) }

// Read returns as much of a range as fits, and the range that remains, if any.
// Lines are cleaned. Bytes are as saved, but for those that are not UTF-8.
// Unless hints are off, the text also says how to read what remains, or that the log is shorter.
func Read(log *io.SectionReader, hints Hints, r Range, budget int) (text string, rest *Range, err error) {
	read := readLines
	if r.Bytes {
		read = readBytes
	}
	body, rest, err := read(log, r, budget)
	if err == nil && rest != nil {
		body, rest, err = read(log, r, max(utf8.UTFMax, budget-noticeRoom))
	}
	if length, ok := errors.AsType[pastEndError](err); ok {
		if err = nil; !hints.Off {
			body = fmt.Appendf(nil, "[%v]\n", length)
		}
	}
	if err != nil || rest == nil || hints.Off {
		return string(body), rest, err
	}
	flag := "--lines"
	if rest.Bytes {
		flag = "--bytes"
	}
	return withNotice(body, fmt.Sprintf("[more: spillway log read %s %s %v]", hints.LogID, flag, rest)), rest, nil
}

func withNotice(body []byte, notice string) string {
	if len(body) > 0 && !bytes.HasSuffix(body, []byte{'\n'}) {
		body = append(body, '\n')
	}
	return string(body) + notice + "\n"
}

func readLines(log *io.SectionReader, r Range, room int) (body []byte, rest *Range, err error) {
	lines := newLineReader(io.NewSectionReader(log, 0, log.Size()))
	for p, ok := lines.next(); ok && p.line <= r.To; p, ok = lines.next() {
		if p.line < r.From {
			continue
		}
		longer := append(appendLine(body, p.text), '\n')
		switch {
		case p.last && len(longer) <= room:
			body = longer
			continue
		case len(body) > 0:
			return body, &Range{From: p.line, To: r.To}, nil
		}
		// One line is too long for the budget, so it is read by bytes.
		end := p
		for ok && !end.last {
			end, ok = lines.next()
		}
		body, rest, err = readBytes(log, Range{true, p.offset, lines.offset - 1}, room)
		if rest == nil && p.line < r.To && lines.offset < log.Size() {
			rest = &Range{From: p.line + 1, To: r.To}
		}
		return body, rest, err
	}
	if lines.err == nil && lines.line < r.From {
		return nil, nil, pastEndError{lines.line, "lines"}
	}
	return body, nil, lines.err
}

func readBytes(log *io.SectionReader, r Range, room int) (body []byte, rest *Range, err error) {
	if r.From >= log.Size() {
		return nil, nil, pastEndError{log.Size(), "bytes"}
	}
	wanted := min(r.To, log.Size()-1) - r.From + 1
	raw := make([]byte, min(wanted, int64(room+utf8.UTFMax)))
	if _, err := io.ReadFull(io.NewSectionReader(log, r.From, wanted), raw); err != nil {
		return nil, nil, err
	}
	for taken := 0; taken < len(raw); {
		char, size := utf8.DecodeRune(raw[taken:])
		if len(body)+utf8.RuneLen(char) > room {
			return body, &Range{true, r.From + int64(taken), r.To}, nil
		}
		body, taken = utf8.AppendRune(body, char), taken+size
	}
	return body, nil, nil
}

// appendLine cleans a line. If carriage returns would hide a failure in it, each of its frames stays, after a "␍".
func appendLine(to, raw []byte) []byte {
	frames := preview.Frames(raw)
	for _, frame := range frames[:max(0, len(frames)-1)] {
		to = append(clean.Line(to, frame), "␍"...)
	}
	return clean.Line(to, raw)
}
