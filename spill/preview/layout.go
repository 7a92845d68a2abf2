package preview

import (
	"math"
	"slices"
)

// leastForNotices is the room from which a preview spends some on telling what it leaves out.
const leastForNotices = 1000

const decodedNotice = "[spillway: JSON is shown as the text inside it]\n"

// room is what a budget leaves for rows and gaps.
func (f frame) room(rows []row, budget int) int {
	room := budget - f.overhead()
	if len(rows) > 0 && rows[0].first > f.first {
		room -= f.gapSize() // OmitHead ends among pages that are gone
	}
	return room
}

// about returns the frame for rows that may have been decoded.
func (f frame) about(rows []row, budget int) frame {
	f.hasParts = slices.ContainsFunc(rows, func(r row) bool { return r.isPart() })
	if f.room(rows, budget) > leastForNotices && slices.ContainsFunc(rows, func(r row) bool { return r.decoded }) {
		f.notices += decodedNotice
	}
	return f
}

// explained is the preview of a failure.
func (f frame) explained(rows []row, budget int) string {
	f = f.about(rows, budget)
	room := f.room(rows, budget)
	d := diagnose(rows, newSelection(rows, room, f.gapSize()).sizes)
	if !d.understood || room <= leastForNotices {
		s, _ := d.explain(room, f.gapSize())
		return f.compose(s.pieces())
	}
	room -= len(noiseNotice(rows, nil))
	s, missed := d.explain(room, f.gapSize())
	if len(missed) > 0 {
		s, missed = d.explain(room-missedRoom, f.gapSize())
	}
	pieces := s.pieces()
	f.notices += missedNotice(rows, missed) + noiseNotice(rows, s.chosen)
	return f.compose(pieces)
}

// summarised is the preview of a report that ended well.
func (f frame) summarised(rows []row, budget int) string {
	f = f.about(rows, budget)
	room := f.room(rows, budget)
	if room <= leastForNotices {
		return f.compose(summarise(rows, room, budget/4, f.gapSize()).pieces())
	}
	s := summarise(rows, room-len(noiseNotice(rows, nil)), budget/4, f.gapSize())
	pieces := s.pieces()
	f.notices += noiseNotice(rows, s.chosen)
	return f.compose(pieces)
}

// withEnds is an unbroken head and tail. Up to a quarter of the budget goes to an outline of the gap, or else to strong evidence of a failure.
func (f frame) withEnds(rows []row, budget int, o Options, outline *outline) string {
	room, spare := f.room(rows, budget), budget/4-f.overhead()
	if f.saved && room > leastForNotices {
		head, tail := ends(rows, room-f.gapSize()-budget/4, o.OmitHead)
		if text := outline.ofGap(head, tail, o.SkippedLines, budget/4); text != "" {
			f.notices, room, spare = f.notices+text, room-len(text), 0
		}
	}
	if o.Read || spare <= 0 {
		head, tail := ends(rows, room-f.gapSize(), o.OmitHead)
		return f.compose(append(head, tail...))
	}
	return f.compose(unknownLayout(rows, room, spare, f.gapSize(), o.OmitHead))
}

// unknownLayout is a head and a tail with, between them, less than spare bytes of
// excerpts around strong evidence. The ends take whatever the excerpts do not.
func unknownLayout(rows []row, room, spare, gapSize, seen int) []piece {
	middle := between(ends(rows, room-gapSize-max(spare, 0), seen))
	candidates := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !middle.holds(&r) })
	// The ends stop between lines, short of their room; an eighth of spare makes up for it.
	s := newSelection(candidates, spare-spare/8, gapSize)
	s.fill(newRanking(candidates, s.sizes).ofStrongEvidence())
	excerpts := s.pieces()

	room -= gapSize
	for i, p := range excerpts {
		room -= p.size + gapSize*count(i == 0 || !p.row.follows(excerpts[i-1].row))
	}
	head, tail := ends(rows, room, seen)
	middle = between(head, tail)
	excerpts = slices.DeleteFunc(excerpts, func(p piece) bool { return !middle.holds(p.row) })
	return slices.Concat(head, excerpts, tail)
}

// rowRange is the rows after one and before another, by their indexes.
type rowRange struct{ after, before int }

func between(head, tail []piece) rowRange {
	r := rowRange{-1, math.MaxInt}
	if len(head) > 0 {
		r.after = head[len(head)-1].row.index
	}
	if len(tail) > 0 {
		r.before = tail[0].row.index
	}
	return r
}

func (r rowRange) holds(row *row) bool { return r.after < row.index && row.index < r.before }
