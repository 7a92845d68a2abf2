package preview

import (
	"math"
	"slices"
)

// failureLayout spends room on the rows most likely to explain a failure, after
// a little on each end.
func failureLayout(rows []row, room, gapSize int) []piece {
	s := newSelection(rows, room, gapSize)
	s.pin(len(rows)-1, -1, int(float64(room)*tailShare))
	s.pin(0, +1, int(float64(room)*headShare))
	s.fill(newRanking(rows, s.sizes).ofFailure())
	return s.pieces()
}

// successLayout is an unbroken head and tail.
func successLayout(rows []row, room, gapSize, seen int) []piece {
	head, tail := ends(rows, room-gapSize, seen)
	return append(head, tail...)
}

// unknownLayout is a head and a tail with, between them, less than spare bytes of
// excerpts around strong evidence. The ends take whatever the excerpts do not.
func unknownLayout(rows []row, room, spare, gapSize, seen int) []piece {
	middle := between(ends(rows, room-gapSize-max(spare, 0), seen))
	candidates := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !middle.holds(r.first, r.last) })
	// The ends stop between lines, short of their room; an eighth of spare makes up for it.
	s := newSelection(candidates, spare-spare/8, gapSize)
	s.fill(newRanking(candidates, s.sizes).ofStrongEvidence())
	excerpts := s.pieces()

	room -= gapSize
	for i, p := range excerpts {
		room -= len(p.text) + gapSize*count(i == 0 || p.first > excerpts[i-1].last+1)
	}
	head, tail := ends(rows, room, seen)
	middle = between(head, tail)
	excerpts = slices.DeleteFunc(excerpts, func(p piece) bool { return !middle.holds(p.first, p.last) })
	return slices.Concat(head, excerpts, tail)
}

// lineRange is the lines after one and before another.
type lineRange struct{ after, before int64 }

func between(head, tail []piece) lineRange {
	r := lineRange{0, math.MaxInt64}
	if len(head) > 0 {
		r.after = head[len(head)-1].last
	}
	if len(tail) > 0 {
		r.before = tail[0].first
	}
	return r
}

func (r lineRange) holds(first, last int64) bool { return r.after < first && last < r.before }
