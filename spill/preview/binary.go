package preview

import (
	"bytes"
	"unicode/utf8"
)

// looksBinary reports whether a line is data rather than text. Text in a legacy
// encoding is invalid UTF-8 too, but it holds no control bytes. Data holds a
// newline now and then by chance, so less proof is needed to go on than to begin.
func looksBinary(raw []byte, afterBinary bool) bool {
	controls, invalid := junk(raw)
	if afterBinary {
		return len(raw) < 4 || (controls+invalid)*16 > len(raw) || bytes.IndexByte(raw, 0) >= 0
	}
	return len(raw) >= 8 && controls*32 > len(raw) && (controls+invalid)*4 > len(raw)
}

// junk counts the control bytes that terminal output has no use for, and the invalid ones.
func junk(raw []byte) (controls, invalid int) {
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; {
		case c >= utf8.RuneSelf:
			_, n := utf8.DecodeRune(raw[i:])
			if i += n - 1; n == 1 {
				invalid++
			}
		case c < '\a', '\x0f' < c && c < ' ' && c != '\x1b':
			controls++
		}
	}
	return controls, invalid
}

// trailingText returns the message, if any, that was printed straight after
// some data and so shares its last line.
func trailingText(raw []byte) []byte {
	const shortest = 8 // fewer printable bytes in a row come about by chance
	raw = bytes.TrimSuffix(raw, []byte{'\r'})
	start := len(raw)
	for start > 0 && ' ' <= raw[start-1] && raw[start-1] <= '~' {
		start--
	}
	if len(raw)-start < shortest {
		return nil
	}
	return raw[start:]
}
