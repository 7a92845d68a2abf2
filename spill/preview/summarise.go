package preview

import "slices"

// isPassingReport is isReport for a success. Rows that only look like part of a report, as a hex dump does, do not make one.
func isPassingReport(rows []row) bool {
	const leastCounted = 0.1
	noisy, other := sizesOf(rows, nil)
	counted := noisy - bytesOf(rows, attached)
	return isReport(rows, noisy, other) && float64(counted) > leastCounted*float64(noisy+other)
}

func bytesOf(rows []row, of noise) (size int) {
	for _, r := range rows {
		if r.noise == of {
			size += len(r.text)
		}
	}
	return size
}

// summarise is for a report that ended well. It chooses its ends, one of each of the first kinds of warning
// and of logged error and, in up to spare bytes, any failure that it printed all the same.
func summarise(rows []row, room, spare, gapSize int) *selection {
	s := newSelection(rows, room, gapSize)
	s.pin(len(rows)-1, -1, min(room/2, summaryTail))
	s.pin(0, +1, min(room/8, summaryHead))
	serious := slices.DeleteFunc(findFailures(rows), func(f failure) bool {
		return !f.explained || !f.hasStack && !rows[f.start].cues.any(named|labelled)
	})
	s.addCores(distinct(rows, serious, make([]float64, len(rows))), s.left-spare)
	s.addSamples(loggedError)
	s.addSamples(warningLine)
	// Among a program's log lines, with no count of tests at the end, the rest may be the result that was asked for.
	if !endsInTally(rows) && bytesOf(rows, logLine) > bytesOf(rows, passedTest)+bytesOf(rows, warningLine) {
		for i, r := range slices.Backward(rows) {
			if r.noise == 0 && !r.cues.any(blank) && !s.addAll([]int{i}, 0) {
				break
			}
		}
	}
	s.left = 0 // no long row needs more
	return s
}

// addSamples chooses the first rows of a noise that differ in kind.
func (s *selection) addSamples(of noise) {
	floor, seen := s.left-summarySamples, map[string]bool{}
	for i, r := range s.rows {
		if r.noise != of || seen[lastWord(r.text)] {
			continue
		}
		if !s.addAll([]int{i}, floor) {
			return
		}
		seen[lastWord(r.text)] = true
	}
}

// lastWord tells the kind of a warning, since it is often the name of its rule.
func lastWord(text []byte) (word string) {
	for from, to := range wordsOf(text) {
		word = string(text[from:to])
	}
	return word
}
