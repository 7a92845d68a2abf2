package spill

import (
	"bytes"
	"errors"
	"regexp"
	"sync"

	"spillway/spill/clean"
	"spillway/spill/control"
	"spillway/spill/mask"
	"spillway/spill/terminal"
)

// screen draws a terminal's output with the masks of a log. It masks the stream and not
// the picture, in which a secret may be wrapped, or what marks it as one have scrolled away.
type screen struct {
	*terminal.Screen
	recorder *recorder
	masker   *mask.Writer
	// ahead counts the bytes that were drawn while the masker still held them, such as a prompt's.
	ahead int
}

func newScreen(r *recorder, keyboard func([]byte)) *screen {
	s := &screen{Screen: terminal.NewScreen(keyboard), recorder: r}
	if r.spec.Redacts() {
		s.masker = mask.NewWriter(writerFunc(s.drawSettled), r.secrets(), mask.All)
	}
	return s
}

func (s *screen) Write(p []byte) (int, error) {
	if s.masker == nil {
		return s.Screen.Write(p)
	}
	_, _ = s.masker.Write(p)
	if held := s.masker.Peek(); len(held) > s.ahead {
		_, _ = s.Screen.Write(held[s.ahead:])
		s.ahead = len(held)
	}
	return len(p), nil
}

func (s *screen) drawSettled(p []byte) {
	drawn := min(s.ahead, len(p))
	s.ahead -= drawn
	_, _ = s.Screen.Write(p[drawn:])
}

// show takes a nil screen too. It masks the picture as well, since a program may have drawn a secret in pieces.
func (s *screen) show() (*control.Screen, error) {
	if s == nil {
		return nil, errors.New("the job has no terminal: start it with --tty, or the field tty")
	}
	text, row, column := s.Show()
	return &control.Screen{Text: s.recorder.maskOutput(text), Row: row, Column: column}, nil
}

// movesCursor matches output that draws on a screen: it switches to the second one, or sends the cursor to a place, or up.
var movesCursor = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[(\?1049h|[0-9;]*H|[0-9]*A)`) })

// ScreenNotice ends the output of a running job whose lines do not give its picture.
const ScreenNotice = "[spillway: the program redraws its screen; `job screen` shows it as it is now]"

// Redraws reports whether a terminal's output is better seen as a screen than as lines.
func Redraws(output string) bool { return movesCursor().MatchString(output) }

// TerminalText returns a terminal's output as plain lines.
func TerminalText(output string) string {
	var text []byte
	for line := range bytes.Lines([]byte(output)) {
		line, ended := bytes.CutSuffix(line, []byte{'\n'})
		if text = clean.Line(text, line); ended {
			text = append(text, '\n')
		}
	}
	return string(text)
}
