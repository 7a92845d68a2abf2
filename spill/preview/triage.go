package preview

import (
	"bytes"
	"math"

	"spillway/spill/clean"
)

const (
	// neighbourShare of a page's priority goes to the pages beside it, which hold its context.
	neighbourShare = 0.7
	// floodPriority goes to the page before a giant line or a run of repeats,
	// which would otherwise push the last real output out of the recent pages.
	floodPriority = 0.5
	// wornOut is how many lines of one shape are judged.
	wornOut = 16
)

// triage gives each page its priority as the stream goes by. It must keep up
// with a pipe, so it judges only the lines that hold an alarming word.
type triage struct {
	previous *page
	flooded  bool    // previous was part of a giant line or of a run of repeats
	echo     float64 // the priority that previous passes on
	novelty  *novelty
	cleaned  []byte
}

func (t *triage) assess(p *page) {
	if t.previous == nil {
		t.previous, t.novelty = &page{}, newNovelty()
	}
	repeated := p.repeatedLine()
	continuesRun := repeated != nil && t.previous.sameSince > 0 && bytes.HasPrefix(t.previous.text, repeated)
	alarm := 0.0
	if continuesRun {
		p.sameSince = t.previous.sameSince
	} else {
		alarm = t.alarm(p)
		if repeated != nil {
			p.sameSince = p.line
		}
	}
	flooded := repeated != nil || !p.endsLine()
	if flooded && !t.flooded {
		alarm = max(alarm, floodPriority)
		t.previous.raise(floodPriority)
	}
	// Among equals the later page wins, as it does in the ranking of lines.
	alarm *= math.Log(float64(p.end()))
	p.priority = max(alarm, t.echo)
	t.previous.raise(alarm * neighbourShare)
	t.previous, t.flooded, t.echo = p, flooded, p.priority*neighbourShare
}

func (p *page) raise(priority float64) { p.priority = max(p.priority, priority) }

// alarm returns the evidence of the most telling line on p.
func (t *triage) alarm(p *page) float64 {
	most := 0.0
	for line := range alarmingLines(p.text) {
		t.cleaned = clean.Line(t.cleaned[:0], line)
		if firstAlarm(t.cleaned) < 0 {
			continue
		}
		// Most alarming lines in a long log are the same few, over and over.
		if nth := t.novelty.count(shapeOf(t.cleaned)); nth <= wornOut {
			most = max(most, t.novelty.weigh(judgeQuickly(t.cleaned, line), nth, p.offset))
		}
	}
	return most
}
