package preview

import (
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

// unknownLayout is a head and a tail with, between them, at most spare bytes of
// excerpts around strong evidence.
func unknownLayout(rows []row, room, spare, gapSize, seen int) []piece {
	head, tail := ends(rows, room-gapSize-max(spare, 0), seen)
	middle := between(head, tail, rows, func(r row) (int64, int64) { return r.first, r.last })
	s := newSelection(middle, spare-spare/8, gapSize)
	s.fill(newRanking(middle, s.sizes).ofStrongEvidence())
	excerpts := s.pieces()
	used := gapSize
	for i, p := range excerpts {
		if used += len(p.text); i == 0 || p.first > excerpts[i-1].last+1 {
			used += gapSize
		}
	}
	head, tail = ends(rows, room-used, seen)
	return slices.Concat(head, between(head, tail, excerpts, func(p piece) (int64, int64) { return p.first, p.last }), tail)
}

// between returns the items whose lines lie after the head and before the tail.
func between[T any](head, tail []piece, items []T, lines func(T) (first, last int64)) []T {
	for len(items) > 0 && len(head) > 0 {
		if first, _ := lines(items[0]); first > head[len(head)-1].last {
			break
		}
		items = items[1:]
	}
	for len(items) > 0 && len(tail) > 0 {
		if _, last := lines(items[len(items)-1]); last < tail[0].first {
			break
		}
		items = items[:len(items)-1]
	}
	return items
}
