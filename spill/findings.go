package spill

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"spillway/spill/history"
	"spillway/spill/mask"
	"spillway/spill/preview"
)

const (
	// maxFindings bounds, in bytes, all that a reply says about a line's stages.
	maxFindings = 4000
	// maxFilteredNotice bounds what a success costs its reader.
	maxFilteredNotice = 200
	maxNotices        = 5
)

// StageLog is what a stage sent to its filter.
type StageLog struct {
	// Pointer is empty if it was not saved.
	Pointer string
	// Notices are about the log, such as why it was not saved.
	Notices []string
	Masked  int
	// CopyTo, if set, gives the masked text.
	CopyTo func(io.Writer) error
}

// Findings is what a reply can say about the stages of a line.
type Findings struct {
	Stages []history.Stage
	// Logs is by the name in Stage.Log.
	Logs map[string]StageLog
}

// Public returns the stages as a reply lists them.
func (f Findings) Public() (stages []Stage) {
	for _, s := range f.Stages {
		stages = append(stages, Stage{Command: s.Command, ExitCode: s.ExitCode, Failed: s.Failed, Artifact: f.Logs[s.Log].Pointer})
	}
	return stages
}

// noted returns the stages that get a notice, in their order. If there are too many, failures go first.
func (f Findings) noted() (stages []history.Stage, left int) {
	stages = slices.DeleteFunc(slices.Clone(f.Stages), func(s history.Stage) bool {
		return s.Finding == "" || (s.Finding == history.Filtered || s.Finding == history.StillRunning) && f.Logs[s.Log].Pointer == ""
	})
	kept := keepBest(stages, maxNotices, func(s history.Stage) int {
		return 2*count(s.Failed) + count(s.Log != "")
	})
	return kept, len(stages) - len(kept)
}

// Text returns a notice for each finding and, in what they leave of room, the lines that explain them.
// It leaves out the lines in shown, which is the output that the reader has.
func (f Findings) Text(shown string, room int) string {
	stages, left := f.noted()
	notices, excerpts, more := make([]string, len(stages)), 0, ""
	if left > 0 {
		more = fmt.Sprintf("[spillway: %d more stages are in `spillway history --json`]\n", left)
	}
	room = min(room, maxFindings) - len(more)
	for i, s := range stages {
		notices[i] = f.notice(s)
		room -= len(notices[i])
		excerpts += count(f.hasExcerpt(s))
	}
	var text strings.Builder
	for i, s := range stages {
		text.WriteString(notices[i])
		if f.hasExcerpt(s) {
			excerpt := f.excerpt(s, shown, room/excerpts)
			text.WriteString(excerpt)
			room, excerpts = room-len(excerpt), excerpts-1
		}
	}
	return text.String() + more
}

// hasExcerpts reports whether Text has more to say than its notices.
func (f Findings) hasExcerpts() bool { return slices.ContainsFunc(f.Stages, f.hasExcerpt) }

func (f Findings) hasExcerpt(s history.Stage) bool {
	return f.Logs[s.Log].CopyTo != nil && (s.Failed || s.Finding == history.Stopped)
}

func (f Findings) excerpt(s history.Stage, shown string, room int) string {
	log, masks := f.Logs[s.Log], ""
	if log.Masked > 0 {
		masks = mask.Notice(log.Masked) + "\n"
	}
	if room -= len(masks); room <= 0 {
		return ""
	}
	builder := preview.New(room)
	_ = log.CopyTo(builder) // what could be read is still of use
	text := builder.Excerpt(preview.Options{Budget: room, Failed: s.Failed, Unknown: !s.Failed}, preview.Shown{Text: shown, FromEnd: s.FilterKeepsEnd})
	if !mask.MayShow(text) {
		return text
	}
	return text + masks
}

func (f Findings) notice(s history.Stage) string {
	log := f.Logs[s.Log]
	lines := fmt.Sprintf("All %s lines", humanize.Comma(s.Lines))
	if s.Lines == 1 {
		lines = "Its 1 line"
	}
	var what string
	if s.ExitCode != nil {
		what = fmt.Sprintf("exited %d", *s.ExitCode)
	}
	switch s.Finding {
	case history.HiddenByPipe:
		what += ", which the pipe hid"
	case history.HiddenByLine:
		what += ", which the line's status hides"
	case history.FailedUnread:
		what, lines = what+", which the pipe hid; its filter had stopped reading, which may be why", lines+" until then"
	case history.Filtered:
		what = "printed more than its filter showed"
	case history.CutShort:
		what, lines = "was cut short when its filter stopped reading", lines+" until then"
	case history.Stopped:
		what = "was stopped behind its filter"
	case history.StillRunning:
		what, lines = "is still running behind its filter", "Live log"
	}
	if log.Pointer != "" {
		what += ". " + lines + ": " + strings.ToValidUTF8(log.Pointer, "\uFFFD")
	}
	notice := fmt.Sprintf("[spillway: %q %s]\n", s.Command, what)
	if s.Finding == history.Filtered && len(notice) > maxFilteredNotice {
		notice = fmt.Sprintf("[spillway: filtered. %s: %s]\n", lines, strings.ToValidUTF8(log.Pointer, "\uFFFD"))
	}
	for _, about := range log.Notices {
		notice += about + "\n"
	}
	return notice
}

// keepBest returns at most n of the items, those of the highest rank, in their own order. Of equals, the later ones stay.
func keepBest[T any](items []T, n int, rank func(T) int) (kept []T) {
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return rank(items[a]) - rank(items[b]) })
	for _, i := range slices.Sorted(slices.Values(order[max(0, len(order)-n):])) {
		kept = append(kept, items[i])
	}
	return kept
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}
