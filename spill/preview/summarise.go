package preview

import "slices"

// summarise is for a report that ended well. It chooses its ends, one warning of each of the
// first kinds and, in up to spare bytes, any failure that it printed all the same.
func summarise(rows []row, room, spare, gapSize int) *selection {
	s := newSelection(rows, min(room, summaryBytes+spare), gapSize)
	s.pin(len(rows)-1, -1, min(room/2, summaryTail))
	s.pin(0, +1, min(room/8, summaryHead))
	serious := slices.DeleteFunc(findFailures(rows), func(f failure) bool {
		return !f.explained || !f.hasStack && !rows[f.start].cues.any(named|labelled)
	})
	s.addCores(distinct(rows, serious, make([]float64, len(rows))), s.left-spare)

	floor, seen := max(0, s.left-summaryWarnings), map[string]bool{}
	for i, r := range rows {
		if r.noise != warningLine || isNote(r.text) || seen[lastWord(r.text)] {
			continue
		}
		if seen[lastWord(r.text)] = true; !s.addAll([]int{i}, floor) {
			break
		}
	}
	s.left = 0 // no long row needs more
	return s
}

// lastWord tells the kind of a warning, since it is often the name of its rule.
func lastWord(text []byte) (word string) {
	for from, to := range wordsOf(text) {
		word = string(text[from:to])
	}
	return word
}
