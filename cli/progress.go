package cli

import (
	"fmt"
	"os"
	"time"
)

// progress counts bytes on standard error, if that is a terminal.
type progress struct {
	verb    string
	visible bool
	bytes   int64
	drawn   time.Time
}

func newProgress(verb string) *progress { return &progress{verb: verb, visible: isTerminal(os.Stderr)} }

func (p *progress) Write(b []byte) (int, error) {
	if p.bytes += int64(len(b)); time.Since(p.drawn) > 100*time.Millisecond {
		p.draw("")
	}
	return len(b), nil
}

func (p *progress) finish() { p.draw("\n") }

func (p *progress) draw(end string) {
	if p.drawn = time.Now(); p.visible && p.bytes > 0 {
		fmt.Fprintf(os.Stderr, "\r%s %-10s%s", p.verb, bytesText(p.bytes), end)
	}
}
