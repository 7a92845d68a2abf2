package retrieve

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"
)

// Tail returns a log's last lines, cleaned. If they do not all fit, it gives the last that do, and the range that it left out before them.
func Tail(log *io.SectionReader, hints Hints, count int64, budget int) (text string, rest *Range, err error) {
	if log.Size() == 0 {
		return "", nil, nil
	}
	// A last line counts whether or not it has ended.
	start, err := linesBack(log, log.Size(), count)
	if err != nil {
		return "", nil, err
	}
	body, wanted, shown, err := lastLines(io.NewSectionReader(log, start, log.Size()-start), budget)
	if err != nil || shown == wanted {
		return string(body), nil, err
	}
	room := max(utf8.UTFMax, budget-noticeRoom)
	for ; len(body) > room; shown-- {
		body = body[lineEnd(body, 0)+1:]
	}
	flag := "--lines"
	if shown == 0 { // the last line is too long, so it is read by bytes
		flag = "--bytes"
		body, rest, err = lastBytes(log, start, room)
	} else {
		var before lineCounter
		_, err = io.Copy(&before, io.NewSectionReader(log, 0, start))
		rest = &Range{From: int64(before) + 1, To: int64(before) + wanted - shown}
	}
	if err != nil || rest == nil || hints.Off {
		return string(body), rest, err
	}
	return fmt.Sprintf("[before these: spillway log read %s %s %v]\n%s", hints.LogID, flag, rest, body), rest, nil
}

// lastLines returns the last of a text's lines that fit, and counts all its lines and those.
func lastLines(text io.Reader, room int) (body []byte, all, kept int64, err error) {
	lines := newLineReader(text)
	for p, ok := lines.next(); ok; p, ok = lines.next() {
		if !p.first || !p.last {
			body, kept = body[:0], 0
			continue
		}
		for body, kept = append(appendLine(body, p.text), '\n'), kept+1; len(body) > room; kept-- {
			body = body[bytes.IndexByte(body, '\n')+1:]
		}
	}
	return body, lines.line, kept, lines.err
}

// lastBytes returns as much of a log's end as fits, from an offset at the earliest, and the range that it left out after that offset.
func lastBytes(log *io.SectionReader, earliest int64, room int) (body []byte, rest *Range, err error) {
	raw := make([]byte, min(log.Size()-earliest, int64(room+utf8.UTFMax)))
	if _, err := log.ReadAt(raw, log.Size()-int64(len(raw))); err != nil {
		return nil, nil, err
	}
	start := len(raw)
	for start > 0 {
		char, size := utf8.DecodeLastRune(raw[:start])
		if room -= utf8.RuneLen(char); room < 0 {
			break
		}
		start -= size
	}
	if from := log.Size() - int64(len(raw)-start); from > earliest {
		rest = &Range{Bytes: true, From: earliest, To: from - 1}
	}
	// Map writes U+FFFD for each invalid byte, as the loop above has counted.
	return bytes.Map(func(char rune) rune { return char }, raw[start:]), rest, nil
}
