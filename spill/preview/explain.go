package preview

import "slices"

// diagnosis is what the rows say about why a command failed.
type diagnosis struct {
	rows  []row
	worth []float64
	// failures are in the order in which to show them, and near marks their rows.
	failures []failure
	near     []bool
	// known counts the bytes that are noise or failures, and unknown the others.
	known, unknown int
	// understood is set if the failures are clear, and the rest is mostly noise.
	understood bool
}

// diagnose takes the sizes at which the rows would be shown.
func diagnose(rows []row, sizes []int) *diagnosis {
	d := &diagnosis{rows: rows, worth: newRanking(rows, sizes).ofFailure()}
	failures := findFailures(rows)
	areClear := slices.ContainsFunc(failures, func(f failure) bool { return f.explained && (f.reported || f.hasStack) })
	if !areClear {
		failures = withLoggedErrors(rows, failures)
	}
	failures = withoutLoose(failures)
	d.near, d.failures = rowsNear(rows, failures), distinct(rows, failures, d.worth)
	d.known, d.unknown = sizesOf(rows, d.near)
	d.understood = areClear && isReport(rows, d.known, d.unknown)
	return d
}

// explain spends room first on each failure's core, and then on the rows most likely to say more. If the failures
// are understood, it spends only what they take, and returns those that had no room. It never chooses a row that was seen.
func (d *diagnosis) explain(room, gapSize int) (s *selection, missed []failure) {
	s = newSelection(d.rows, room, gapSize)
	if last := len(d.rows) - 1; last >= 0 && (!d.near[last] || len(d.rows[last].text) <= longValue) { // a long row of a failure is cut with more care
		s.pinEnd(min(int(float64(room)*tailShare), longLine))
	}
	if !d.understood {
		// The less else there is to read, the more of the room the doubtful cores get.
		share := float64(d.known) / float64(d.known+d.unknown+1)
		s.addCores(d.failures, s.left-int(float64(room)*max(0, share-doubtfulKnownShare)/(1-doubtfulKnownShare)))
		s.pin(0, +1, int(float64(room)*headShare))
		s.fill(d.worth)
		return s, nil
	}
	floor := 0
	if len(d.failures) > manyFailures { // so many mostly have one cause, which a few in full show best
		floor = int(float64(s.left) * (1 - manyFailuresShare))
	}
	var firsts, copies []failure
	for _, f := range d.failures {
		if f.copies < mostCopies {
			firsts = append(firsts, f)
		} else {
			copies = append(copies, f)
		}
	}
	s.addCores(firsts, floor)
	s.addCores(copies, floor)
	d.addContext(s)
	return s, slices.DeleteFunc(slices.Clone(d.failures), func(f failure) bool { return s.chosen[f.start] || d.rows[f.start].seen })
}

// addContext adds some of the rest of each failure. Much text that is neither noise nor a failure may yet be what matters, so that gets room too.
func (d *diagnosis) addContext(s *selection) {
	doubt := int(float64(max(0, d.unknown-unknownBytes)) * unknownShare)
	worth := make([]float64, len(d.rows))
	for i := range d.rows {
		noise := d.rows[i].noise
		if d.near[i] && (noise == 0 || isAboveOwnCode(d.rows, i)) || doubt > 0 && (noise == 0 || noise == libraryFrame || noise == loggedError) {
			worth[i] = d.worth[i]
		}
	}
	s.left = min(s.left, contextBytes+contextPerFailure*len(d.failures)+doubt)
	s.fill(worth)
}

// withLoggedErrors adds each error that was logged, for output in which nothing else tells of a failure.
func withLoggedErrors(rows []row, failures []failure) []failure {
	for i := range rows {
		if rows[i].noise == loggedError {
			failures = append(failures, failure{start: i, end: i + 1, core: []int{i}, explained: true, loose: true})
		}
	}
	slices.SortFunc(failures, func(a, b failure) int { return a.start - b.start })
	return failures
}

// withoutLoose drops the loose errors, unless there is nothing better.
func withoutLoose(failures []failure) []failure {
	if !slices.ContainsFunc(failures, func(f failure) bool { return f.reported && f.explained }) {
		return failures
	}
	return slices.DeleteFunc(failures, func(f failure) bool { return f.loose })
}

// rowsNear marks each failure's rows, and a few before them.
func rowsNear(rows []row, failures []failure) []bool {
	const before = 3
	near := make([]bool, len(rows))
	for _, f := range failures {
		for i := max(0, f.core[0]-before); i < f.end; i++ {
			near[i] = true
		}
	}
	return near
}

// sizesOf counts the bytes that are noise or part of a failure's stack or source code, and the others. near may be nil.
func sizesOf(rows []row, near []bool) (known, unknown int) {
	for i, r := range rows {
		if r.noise != 0 || near != nil && near[i] && r.cues&^blank != 0 {
			known += len(r.text)
		} else {
			unknown += len(r.text)
		}
	}
	return known, unknown
}

// isReport reports whether the rows are what a build or a test run printed: mostly known, or partly so and with a count at the end.
func isReport(rows []row, known, unknown int) bool {
	least := reportShare
	if endsInTally(rows) {
		least = talliedReportShare
	}
	return float64(known) > least*float64(known+unknown)
}

func endsInTally(rows []row) bool {
	const lastRows = 25
	return slices.ContainsFunc(rows[max(0, len(rows)-lastRows):], func(r row) bool { return r.cues.any(tallied) })
}

// isAboveOwnCode reports whether a row is among the first frames of a stack, which say what was called when it failed.
func isAboveOwnCode(rows []row, i int) bool {
	const mostFrames = 5
	from := i
	for from > 0 && rows[from].noise == libraryFrame && i-from < mostFrames {
		from--
	}
	return from < i && rows[from].noise == 0 && !rows[from].cues.any(traced|location)
}

// addCores adds whole cores while they leave floor bytes of the room, with their long rows cut short.
// With what is left it adds their details, and then shows the long rows whole again.
func (s *selection) addCores(failures []failure, floor int) {
	const smallestCore = 40
	var narrowed []int
	var shown []failure
	for _, f := range failures {
		for _, i := range f.core {
			if r := &s.rows[i]; s.left-floor >= smallestCore && len(r.text) > longValue && !s.chosen[i] && s.narrow(i, withoutRepeats(s.rows, f, r)) {
				narrowed = append(narrowed, i)
			}
		}
		if s.addAll(f.core, floor) {
			shown = append(shown, f)
		}
	}
	for _, f := range shown {
		s.addAll(f.details, floor)
	}
	for _, i := range narrowed {
		s.widen(i, floor)
	}
}
