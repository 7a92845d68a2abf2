package terminal

import (
	"fmt"
	"strings"
)

// The keys that also mean something to a job with no terminal.
const (
	Enter     = "\r"
	Interrupt = "\x03"
	EndOfFile = "\x04"
)

// keys holds what an xterm sends for each named key.
var keys = map[string]string{
	"enter": Enter, "return": Enter, "tab": "\t", "shift-tab": "\x1b[Z", "space": " ", "backspace": "\x7f", "escape": "\x1b", "esc": "\x1b",
	"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D", "home": "\x1b[H", "end": "\x1b[F",
	"insert": "\x1b[2~", "delete": "\x1b[3~", "page-up": "\x1b[5~", "pageup": "\x1b[5~", "page-down": "\x1b[6~", "pagedown": "\x1b[6~",
	"f1": "\x1bOP", "f2": "\x1bOQ", "f3": "\x1bOR", "f4": "\x1bOS", "f5": "\x1b[15~", "f6": "\x1b[17~",
	"f7": "\x1b[18~", "f8": "\x1b[19~", "f9": "\x1b[20~", "f10": "\x1b[21~", "f11": "\x1b[23~", "f12": "\x1b[24~",
}

// Key returns what pressing a key sends. A full-screen program may have asked for the application form of the cursor keys.
func Key(name string, applicationForm bool) (string, error) {
	if len([]rune(name)) == 1 {
		return name, nil
	}
	plain := strings.NewReplacer("+", "-", "_", "-", " ", "-").Replace(strings.ToLower(name))
	if sent, found := keys[plain]; found {
		if applicationForm && len(sent) == 3 && strings.ContainsAny(sent[2:], "ABCDHF") {
			return "\x1bO" + sent[2:], nil
		}
		return sent, nil
	}
	for _, prefix := range []string{"ctrl-", "control-", "c-", "^"} {
		if letter, found := strings.CutPrefix(plain, prefix); found && len(letter) == 1 && strings.ContainsAny(letter, `abcdefghijklmnopqrstuvwxyz[\]`) {
			return string(letter[0] & 0x1f), nil
		}
	}
	if letter, found := strings.CutPrefix(plain, "alt-"); found && len(letter) == 1 {
		return "\x1b" + letter, nil
	}
	return "", fmt.Errorf("there is no key %.40q: give one character, ctrl-LETTER, alt-LETTER, f1 to f12, or one of "+
		"enter, tab, shift-tab, space, backspace, escape, up, down, left, right, home, end, insert, delete, page-up and page-down", name)
}

// Typed returns what typing a text sends. If the kernel collects lines it drops what passes 4,095 bytes
// of one, so a long line then goes in parts, each handed over by the end-of-file key.
func Typed(text string, byLine bool) string {
	const part = 2048
	var typed strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(text, "\r\n", "\n")) {
		for ; byLine && len(line) > part; line = line[part:] {
			typed.WriteString(line[:part] + EndOfFile)
		}
		typed.WriteString(strings.ReplaceAll(line, "\n", Enter))
	}
	return typed.String()
}
