package preview

import (
	"bytes"
	"iter"

	"spillway/spill/clean"
)

// judge reads a cleaned line; raw is the same line with its colours.
func judge(line, raw []byte) cues {
	c, text := judgeQuickly(line, raw), bytes.TrimSpace(trimTimestamp(line))
	if c.any(blank | passing) {
		return c
	}
	isLabelledCaret := c.any(pointing) && containsAny(text, "): ")
	switch label := labelCues(text, len(trimTimestamp(line)) < len(line)); {
	case c.any(quoted) && !isLabelledCaret:
	case label.any(passing):
		return label
	case label == minor:
		c = c&^verdicts | minor
	case label == erred:
		c |= erred | labelled
	default:
		c |= label
	}
	return c | roleCues(text, c)
}

// judgeQuickly leaves out the line's label and its role, which triage has no time for.
func judgeQuickly(line, raw []byte) cues {
	line = trimTimestamp(line)
	text := bytes.TrimSpace(line)
	switch {
	case len(text) == 0:
		return blank
	case isTodo(text):
		return passing | todo
	case startsTest(text):
		return passing | starts
	case passes(text):
		return passing
	}
	c := wordCues(text) | formCues(text)
	if line[0] == ' ' || line[0] == '\t' {
		c |= indented
	}
	if len(raw) > len(line) && paintedRed(raw) {
		c |= red
	}
	return c
}

func wordCues(text []byte) cues {
	var c cues
	words := allWords()
	for at, w := words.next(text, 0); w != nil; at, w = words.next(text, at+len(w.text)) {
		c |= useOf(w, text, at).cue()
	}
	return c
}

// firstAlarm returns the index of the first word that reports a failure, or -1.
func firstAlarm(text []byte) int {
	words := alarmingWords()
	for at, w := words.next(text, 0); w != nil; at, w = words.next(text, at+len(w.text)) {
		if useOf(w, text, at).cue() != 0 {
			return at
		}
	}
	return -1
}

// Frames cuts a raw line at its carriage returns, if they would hide a failure: such a line is no progress bar. Otherwise it returns nil.
func Frames(raw []byte) [][]byte {
	if !hidesFailure(raw) {
		return nil
	}
	return bytes.Split(bytes.TrimRight(raw, "\r"), []byte("\r"))
}

// hidesFailure reports whether a raw line has a failure in a frame that a later one overwrites.
func hidesFailure(raw []byte) bool {
	raw = bytes.TrimRight(raw, "\r")
	for frame := range alarmingLines(raw[:max(0, bytes.LastIndexByte(raw, '\r'))]) {
		if judgeQuickly(clean.Line(nil, frame), frame).strong() {
			return true
		}
	}
	return false
}

// alarmingLines yields the lines, or frames, that have an alarming word in them.
func alarmingLines(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		words := alarmingWords()
		for at, w := words.next(text, 0); w != nil; at, w = words.next(text, 0) {
			from := bytes.LastIndexByte(text[:at], '\n') + 1
			from += bytes.LastIndexByte(text[from:at], '\r') + 1
			rest, _, _ := bytes.Cut(text[at:min(len(text), at+pageSize)], []byte{'\n'})
			rest, _, _ = bytes.Cut(rest, []byte{'\r'})
			to := at + len(rest)
			if !yield(text[from:to]) {
				return
			}
			text = text[to:]
		}
	}
}
