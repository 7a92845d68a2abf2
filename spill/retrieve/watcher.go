package retrieve

import (
	"bytes"
	"regexp"

	"spillway/spill/clean"
)

// Watcher signals once when a line written to it matches. A line need not have
// ended, since a prompt does not.
type Watcher struct {
	pattern *regexp.Regexp
	matched chan<- struct{} // nil once signalled
	line    []byte
	cleaned []byte
}

// NewWatcher never blocks on matched, so that needs room for one signal.
func NewWatcher(pattern *regexp.Regexp, matched chan<- struct{}) *Watcher {
	return &Watcher{pattern: pattern, matched: matched}
}

func (w *Watcher) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if w.matched == nil {
			break
		}
		part, ended := bytes.CutSuffix(part, []byte{'\n'})
		w.line = append(w.line, part...)
		if w.cleaned = clean.Line(w.cleaned[:0], w.line); w.pattern.Match(w.cleaned) {
			select {
			case w.matched <- struct{}{}:
			default:
			}
			w.matched = nil
		}
		if ended {
			w.line = w.line[:0]
		} else if extra := len(w.line) - overlap; extra > 0 {
			w.line = append(w.line[:0], w.line[extra:]...)
		}
	}
	return len(p), nil
}
