package preview

import "bytes"

// judge reads a cleaned line; raw is the same line with its colours.
func judge(line, raw []byte) cues {
	line = trimTimestamp(line)
	text := bytes.TrimSpace(line)
	if len(text) == 0 {
		return blank
	}
	if passes(text) {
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
