package clean

// escapeLen returns the length of the ECMA-48 sequence that starts p. A
// malformed one ends before the first byte that cannot belong to it, so that a
// stray ESC swallows no text.
func escapeLen(p []byte) int {
	if len(p) == 1 {
		return 1
	}
	switch p[1] {
	case '[':
		return finish(p, skip(p, 2, ' ', '?'))
	case ']', 'P', 'X', '^', '_':
		return stringLen(p)
	}
	return finish(p, skip(p, 1, ' ', '/'))
}

// skip returns the first index from i whose byte is outside lo..hi.
func skip(p []byte, i int, lo, hi byte) int {
	for i < len(p) && lo <= p[i] && p[i] <= hi {
		i++
	}
	return i
}

// finish takes in a sequence's final byte, if p[i] is one.
func finish(p []byte, i int) int {
	if i < len(p) && '0' <= p[i] && p[i] <= '~' {
		return i + 1
	}
	return i
}

// stringLen measures a control string, such as a window title or a hyperlink's
// target. It ends with BEL or at the next ESC, which is normally that of the
// terminator "ESC \". One that never ends is shown as text.
func stringLen(p []byte) int {
	for i := 2; i < len(p); i++ {
		switch p[i] {
		case '\a':
			return i + 1
		case escape:
			return i
		}
	}
	return 2
}
