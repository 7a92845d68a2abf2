package spill

import (
	"strings"
	"unicode/utf16"
)

// spareLines is room for what a caller adds to a failure or a preview, such as the exit status.
const spareLines = 4

// Window is how much text a reader shows uncut. A field that is 0 sets no limit.
type Window struct {
	// Chars counts as JavaScript does, in UTF-16 units, and leaves out white space at the end.
	Chars int
	Lines int
}

// shows reports whether a reply fits, after what was echoed before it.
func (w Window) shows(echoed []byte, reply string, wholeSuccess bool) bool {
	if w == (Window{}) {
		return true
	}
	text := string(echoed) + reply
	chars, lines := 0, strings.Count(text, "\n")+1
	for _, r := range strings.TrimRight(text, " \t\r\n") {
		chars += utf16.RuneLen(r)
	}
	if !wholeSuccess {
		lines += spareLines
	}
	return (w.Chars == 0 || chars <= w.Chars) && (w.Lines == 0 || lines <= w.Lines)
}
