package terminal

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// The emulator draws some 20,000 lines a second. So that neither a flood nor a reader waits for it, a backlog that is
// over maxBacklog bytes, or is not drawn within drawTime, loses all but its last keptLines, which scroll the rest away.
const (
	maxBacklog = 256 << 10
	drawTime   = 250 * time.Millisecond
	keptLines  = 5 * Rows
)

// Screen draws a terminal's output, and answers the questions that programs put to a terminal. It is safe for concurrent use.
type Screen struct {
	applicationKeys atomic.Bool

	mu      sync.Mutex
	backlog []byte
	// drawing is held while the emulator is in use.
	drawing  sync.Mutex
	emulator *vt.Emulator
	wake     chan struct{}
}

// NewScreen sends its answers, such as the cursor's place, to the keyboard. It lasts as long as the process.
func NewScreen(keyboard func(answer []byte)) *Screen {
	s := &Screen{emulator: vt.NewEmulator(Columns, Rows), wake: make(chan struct{}, 1)}
	s.emulator.SetScrollbackSize(1) // 0 means the default
	setMode := func(on bool) func(ansi.Mode) {
		return func(mode ansi.Mode) {
			if mode == ansi.ModeCursorKeys {
				s.applicationKeys.Store(on)
			}
		}
	}
	s.emulator.SetCallbacks(vt.Callbacks{EnableMode: setMode(true), DisableMode: setMode(false)})
	limitCounts(s.emulator)
	go relayAnswers(s.emulator, keyboard)
	go func() {
		for range s.wake {
			s.drawing.Lock()
			s.draw()
			s.drawing.Unlock()
		}
	}()
	return s
}

// limitCounts caps the count of each sequence that repeats, inserts, erases or scrolls. The emulator
// would loop two billion times for a few stray bytes, and more than a screenful changes nothing.
func limitCounts(emulator *vt.Emulator) {
	for _, final := range "@ILMPSTXZb" {
		emulator.RegisterCsiHandler(int(final), func(params ansi.Params) (handled bool) {
			if count, _, _ := params.Param(0, 1); count > Columns*Rows {
				params[0] = Columns * Rows
			}
			return false // the emulator's own handler comes next, with the same params
		})
	}
}

func relayAnswers(from io.Reader, keyboard func([]byte)) {
	for answer := make([]byte, 256); ; {
		n, err := from.Read(answer)
		if err != nil {
			return
		}
		keyboard(answer[:n])
	}
}

// Write never waits for the emulator, and cannot fail.
func (s *Screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.backlog = append(s.backlog, p...); len(s.backlog) > maxBacklog {
		s.backlog = append(s.backlog[:0], lastLines(s.backlog)...)
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return len(p), nil
}

// lastLines returns what is kept of a backlog, which is at most half of maxBacklog.
func lastLines(text []byte) []byte {
	text = text[max(0, len(text)-maxBacklog/2):]
	start := len(text)
	for range keptLines {
		if start = bytes.LastIndexByte(text[:start], '\n'); start < 0 {
			return text
		}
	}
	return text[start:]
}

// draw gives the backlog to the emulator. The caller holds drawing.
func (s *Screen) draw() {
	// A fault of the emulator's may spoil the picture, but must not end the supervisor, and the command with it.
	defer func() { _ = recover() }()
	s.mu.Lock()
	backlog := s.backlog
	s.backlog = nil
	s.mu.Unlock()
	const piece = 512
	for deadline := time.Now().Add(drawTime); len(backlog) > piece && time.Now().Before(deadline); backlog = backlog[piece:] {
		_, _ = s.emulator.Write(backlog[:piece])
	}
	_, _ = s.emulator.Write(lastLines(backlog))
}

// Show returns the rows up to the last that holds anything, and the cursor's place, from 1.
func (s *Screen) Show() (text string, row, column int) {
	s.drawing.Lock()
	defer s.drawing.Unlock()
	s.draw()
	cursor := s.emulator.CursorPosition()
	if text = strings.TrimRight(s.emulator.String(), "\n"); text != "" {
		text += "\n"
	}
	return strings.ToValidUTF8(text, string(utf8.RuneError)), cursor.Y + 1, cursor.X + 1
}

// AtPrompt reports whether the cursor stands after what looks like a prompt or a question.
func (s *Screen) AtPrompt() bool {
	text, row, column := s.Show()
	rows := strings.Split(text, "\n")
	if column == 1 || row > len(rows) {
		return false
	}
	last, _ := utf8.DecodeLastRuneInString(strings.TrimSpace(rows[row-1]))
	return strings.ContainsRune(":?>])$#%", last)
}

// ApplicationKeys reports whether the program has asked for the application form of the cursor keys.
func (s *Screen) ApplicationKeys() bool { return s.applicationKeys.Load() }
