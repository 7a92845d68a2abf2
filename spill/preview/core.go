package preview

import (
	"bytes"
	"slices"
)

// longValue is the length from which a diff says more for its bytes than the two values do.
const longValue = 120

// rowSet is some of the rows, by their indexes.
type rowSet struct {
	rows    []row
	indexes []int
}

// worthReading returns the rows in a range that are neither noise nor empty.
func worthReading(rows []row, from, to int) rowSet {
	s := rowSet{rows: rows}
	for i := from; i < to; i++ {
		if rows[i].noise == 0 && !isRule(rows[i].text) {
			s.indexes = append(s.indexes, i)
		}
	}
	return s
}

// first returns the indexes of the first n rows that pass a test.
func (s rowSet) first(n int, test func(*row) bool) (found []int) {
	for _, i := range s.indexes {
		if len(found) < n && test(&s.rows[i]) {
			found = append(found, i)
		}
	}
	return found
}

// isProse reports whether a row is neither a frame, a place nor a line of source code.
func (s rowSet) isProse(r *row) bool {
	isAboveCarets := r.index+1 < len(s.rows) && s.rows[r.index+1].cues.any(quoted) && isRule(s.rows[r.index+1].text) && r.indent > 0
	return !r.cues.any(traced|quoted|echoed) && !isPlaceOnly(r) && !isAboveCarets
}

// pickCore chooses the few rows without which a reader could not tell this failure from another, or start to mend it.
func (f *failure) pickCore(rows []row) {
	first, body := &rows[f.start], worthReading(rows, f.start+1, f.end)
	isTest := first.cues.any(named)
	var causes []int
	if isTest || opensStack(first) {
		causes = body.causes()
	} else {
		const coreRows = 2
		rest := body.restOfMessage(first)
		causes, f.details = slices.Concat(rest[:min(len(rest), coreRows)], body.ledOnTo(f.start)), rest
	}
	values := body.values()
	if len(causes) > 0 && hasBothValues(&rows[causes[0]]) {
		f.details, values = append(f.details, values...), nil
	}
	reason := slices.Concat(causes, values)
	if isTest && len(reason) == 0 {
		if reason = body.plainReason(first); len(reason) == 0 {
			reason = messageBefore(rows, f.start)
		}
	}
	f.explained = len(reason) > 0 || !isTest && !opensStack(first) || first.cues.any(comparison|thrown) || hasInlineReason(first.text)
	f.core = append([]int{f.start}, reason...)
	if isTest {
		f.core = append(f.core, tapHeadingOf(rows, f.start)...)
	} else {
		f.core = append(f.core, placeBefore(rows, f.start)...)
	}
	hasPlace := slices.ContainsFunc(f.core, func(i int) bool { return rows[i].cues.any(location) })
	switch {
	case hasPlace && (!first.cues.any(thrown) || first.cues.any(labelled)):
	case isTest && len(values)+len(f.details) > 0 || isTest && len(causes) > 0 && hasBothValues(&rows[causes[0]]):
		f.details = append(f.details, body.place()...)
	default:
		f.core = append(f.core, body.place()...)
	}
	slices.Sort(f.core)
	f.core = slices.Compact(f.core)
}

// causes returns the error in a test's report or at a stack's end, with what continues it.
func (s rowSet) causes() []int {
	causes := s.first(2, func(r *row) bool {
		isOnlyLogged := r.cues.any(logged) && !r.cues.any(thrown|comparison)
		isOnlyValue := r.cues.any(changed) || r.cues.any(valued) && !r.cues.any(thrown)
		return isCause(r) && !opensStack(r) && !isPlaceOnly(r) && !r.cues.any(echoed) && !isOnlyLogged && !isOnlyValue
	})
	if len(causes) == 2 && causes[1] > causes[0]+1 && !hasAnyPrefix(s.rows[causes[1]].text, "Caused by") {
		causes = causes[:1]
	}
	for _, i := range causes {
		causes = append(causes, s.ledOnTo(i)...)
	}
	return causes
}

// ledOnTo returns the rows that hold an error's message, if its own row ends before that.
func (s rowSet) ledOnTo(i int) []int {
	if !hasAnySuffix(s.rows[i].text, ":", "|-", "|", "Failure", "Error", "Exception", " but was") {
		return nil
	}
	next := s.first(1, func(r *row) bool { return i < r.index && r.index <= i+2 && s.isProse(r) })
	if len(next) == 0 || !hasAnySuffix(s.rows[next[0]].text, ":") {
		return next
	}
	const mostRows = 4
	title := &s.rows[next[0]]
	return append(next, s.first(mostRows, func(r *row) bool {
		return title.index < r.index && r.index <= title.index+mostRows && r.indent > title.indent && s.isProse(r)
	})...)
}

// restOfMessage returns what is indented under an error, and what its carets say.
func (s rowSet) restOfMessage(first *row) []int {
	const reach = 6
	return s.first(reach, func(r *row) bool {
		if first.cues.any(logged) {
			return r.index == first.index+1 && isCause(r)
		}
		return r.cues.any(pointing) || r.indent > first.indent && r.index <= first.index+reach && s.isProse(r) && !r.cues.any(detail|minor)
	})
}

// values returns the two sides of a comparison, or their diff if that is shorter.
func (s rowSet) values() []int {
	changes := s.first(4, func(r *row) bool { return r.cues.any(changed) })
	values := s.first(2, func(r *row) bool { return r.cues.any(valued) })
	if len(values) == 1 {
		values = append(values, s.ledOnTo(values[0])...)
	}
	if len(changes) >= 2 && (len(values) < 2 || len(s.rows[values[0]].text) > longValue) {
		return changes
	}
	return values
}

// hasBothValues recognises "AssertionError: 1 != 2", unless the values were cut short.
func hasBothValues(r *row) bool {
	return containsAny(r.text, " == ", " != ", " !== ", " but was", " but got") && !containsAny(r.text, "...", " chars]", "`left") && len(r.text) < 2*longValue
}

// plainReason is for a test whose report has no telling word in it.
func (s rowSet) plainReason(first *row) []int {
	const reach = 6
	if message := s.lastMessage(); len(message) > 0 {
		return message
	}
	if compared := s.first(2, func(r *row) bool { return r.cues.any(comparison) && !r.cues.any(source) && s.isProse(r) }); len(compared) > 0 {
		return compared
	}
	return s.first(2, func(r *row) bool {
		isPart := r.indent > first.indent || r.cues.any(comparison|fault|complaint) || hasAnyPrefix(r.text, "# ")
		return isPart && s.isProse(r) && r.index <= first.index+reach && !r.cues.any(location)
	})
}

// hasInlineReason recognises "testName() ✘ why".
func hasInlineReason(text []byte) bool {
	name, reason, _ := bytes.Cut(text, []byte(" ✘ "))
	return !isRule(name) && len(reason) > 0
}

// lastMessage returns the last row that starts with a place, and the first rows indented under it.
func (s rowSet) lastMessage() []int {
	for _, i := range slices.Backward(s.indexes) {
		if head := &s.rows[i]; startsWithPlace(head.text) && !head.cues.any(labelled) {
			return append(s.first(3, func(r *row) bool {
				return r.index > i && r.indent > head.indent && (r.index == i+1 || r.cues.any(valued|changed))
			}), i)
		}
	}
	return nil
}

// messageBefore finds what a test printed last, for runners that give the verdict after a test's output. Other tests' lines may lie between.
func messageBefore(rows []row, start int) []int {
	const reach, mostRows = 300, 6
	end, isAdjacent := start, true
	for i := start - 1; i >= max(0, start-reach) && rows[i+1].follows(&rows[i]); i-- {
		r := &rows[i]
		if r.noise != passedTest && !r.cues.any(named) {
			continue
		}
		if isOurs := r.cues.any(starts) && isAbout(r, &rows[start]); isOurs || isAdjacent && !r.cues.any(starts) {
			printed := worthReading(rows, i+1, end)
			if message := printed.lastMessage(); len(message) > 0 {
				return message
			}
			if isOurs && isAdjacent && len(printed.indexes) > 0 {
				return printed.indexes[max(0, len(printed.indexes)-mostRows):]
			}
		}
		// What comes between a test's start and another's verdict is still the first one's.
		if isAdjacent = false; r.cues.any(starts) {
			end = i
		}
	}
	return nil
}

// place returns the innermost frame of the user's own code, and the title of a numbered stack, such as "Direct leak of 112 bytes".
func (s rowSet) place() (place []int) {
	if len(s.indexes) > 0 {
		if title := s.indexes[0]; title+1 < len(s.rows) && hasAnyPrefix(bytes.TrimSpace(s.rows[title+1].text), "#0 ") {
			place = append(place, title)
		}
	}
	frames := s.first(maxBlock, func(r *row) bool { return hasAnyPrefix(bytes.TrimSpace(r.text), `File "`) })
	if len(frames) > 0 { // Python lists the innermost last
		return append(place, frames[len(frames)-1])
	}
	return append(place, s.first(1, func(r *row) bool { return !r.cues.any(quoted) && r.cues.any(location|traced) && hasLocation(r.text) })...)
}

// tapHeadingOf returns the name of the test that an assertion belongs to, if the assertion has none of its own.
func tapHeadingOf(rows []row, start int) []int {
	if !hasAnyPrefix(rows[start].text, "not ok ") || !containsAny(rows[start].text, " should ", "(unnamed") {
		return nil
	}
	for i := start - 1; i >= max(0, start-maxBlock) && rows[i+1].follows(&rows[i]); i-- {
		if isTapHeading(rows, i) {
			return []int{i}
		}
	}
	return nil
}

// placeBefore returns the rows above an error that say where it is: its heading, the call that led into a library's header, or the place above its carets.
func placeBefore(rows []row, start int) (place []int) {
	if rows[start].heading > 0 && !rows[start].cues.any(quoted) {
		place = append(place, start-rows[start].heading)
	}
	for i := start - leadIn(rows, start); i < start; i++ {
		if containsAny(rows[i].text, "required from here") || rows[start].cues.any(quoted) && rows[i].cues.any(location) {
			place = append(place, i)
		}
	}
	return place
}
