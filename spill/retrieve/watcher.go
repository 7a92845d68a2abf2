package retrieve

import (
	"bytes"
	"regexp"
	"slices"

	"spillway/spill/clean"
)

// Watcher signals once when a line written to it matches. A line need not have
// ended, since a prompt does not.
type Watcher struct {
	pattern *regexp.Regexp
	matched chan<- struct{} // nil once signalled
	line    []byte
	cleaned []byte
	// begun is the part of the first line that came before the first Write.
	begun []byte
}

// NewWatcher never blocks on matched, so that needs room for one signal.
func NewWatcher(pattern *regexp.Regexp, matched chan<- struct{}) *Watcher {
	return &Watcher{pattern: pattern, matched: matched}
}

// Resume gives a watcher the output before its first Write, in case that starts within a line. That line then matches
// whole or by its new part. If its old part already matches, as an earlier prompt would, only the new part counts.
func (w *Watcher) Resume(earlier []byte) {
	if begun := earlier[bytes.LastIndexByte(earlier, '\n')+1:]; !w.matches(begun) {
		w.begun = begun
	}
}

func (w *Watcher) matches(line []byte) bool {
	w.cleaned = clean.Line(w.cleaned[:0], line)
	return w.pattern.Match(w.cleaned)
}

func (w *Watcher) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if w.matched == nil {
			break
		}
		part, ended := bytes.CutSuffix(part, []byte{'\n'})
		w.line = append(w.line, part...)
		if w.matches(w.line) || len(w.begun) > 0 && w.matches(slices.Concat(w.begun, w.line)) {
			select {
			case w.matched <- struct{}{}:
			default:
			}
			w.matched = nil
		}
		if ended {
			w.line, w.begun = w.line[:0], nil
		} else if extra := len(w.line) - overlap; extra > 0 {
			w.line, w.begun = append(w.line[:0], w.line[extra:]...), nil
		}
	}
	return len(p), nil
}
