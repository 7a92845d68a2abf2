package preview

import (
	"math"
	"slices"
)

// selection is a choice of rows that, with its gap markers, never outgrows its room.
type selection struct {
	rows    []row
	sizes   []int  // of each row, shortened if it is long
	joined  []bool // no line is missing between the row and the one before it
	chosen  []bool
	left    int // of the room
	gapSize int
	longest int
}

func newSelection(rows []row, room, gapSize int) *selection {
	s := &selection{
		rows:    rows,
		sizes:   make([]int, len(rows)),
		joined:  make([]bool, len(rows)),
		chosen:  make([]bool, len(rows)),
		left:    room - gapSize, // with nothing chosen, all is one gap
		gapSize: gapSize,
		longest: min(max(longLine, int(float64(room)*longLineShare)), room/2),
	}
	for i := range rows {
		s.joined[i] = i > 0 && rows[i].first <= rows[i-1].last+1
		if s.sizes[i] = rows[i].size(); s.sizes[i] > s.longest {
			s.sizes[i] = len(rows[i].shortened(s.longest).text)
		}
	}
	return s
}

// add chooses row i, if there is room.
func (s *selection) add(i int) bool {
	if s.chosen[i] {
		return true
	}
	cost := s.sizes[i] + s.gapSize // it splits a gap in two, unless it lies at an edge
	if s.joined[i] && s.chosen[i-1] {
		cost -= s.gapSize
	}
	if i+1 < len(s.rows) && s.joined[i+1] && s.chosen[i+1] {
		cost -= s.gapSize
	}
	if cost > s.left {
		return false
	}
	s.left, s.chosen[i] = s.left-cost, true
	return true
}

// pin chooses row i, and those beyond it in one direction that fit in size bytes.
func (s *selection) pin(i, step, size int) {
	for ; 0 <= i && i < len(s.rows) && s.add(i); i += step {
		size -= s.sizes[i]
		if next := i + step; next < 0 || next == len(s.rows) || s.sizes[next] > size || !s.joined[max(i, next)] {
			return
		}
	}
}

// fill spends the rest of the room on the rows of most worth. It puts a price on
// a byte, and searches for the lowest price at which all that is worth buying fits.
func (s *selection) fill(worth []float64) {
	if len(worth) == 0 {
		return
	}
	high := slices.Max(worth)
	low := high * 1e-9
	room := s.left + s.cost(s.chosen)
	fitting, tooMuch := s.chosen, []bool(nil)
	for high > low*1.02 {
		price := math.Sqrt(low * high)
		if bought := s.buy(worth, price); s.cost(bought) <= room {
			high, fitting = price, bought
		} else {
			low, tooMuch = price, bought
		}
	}
	s.chosen, s.left = fitting, room-s.cost(fitting)
	for i, wanted := range tooMuch {
		if wanted && !s.add(i) {
			return
		}
	}
}

// buy returns the set of rows, the chosen among them, whose worth most exceeds
// its price. Gaps are paid for too, so rows come in runs. This is Viterbi's
// algorithm over two states, shown and omitted.
func (s *selection) buy(worth []float64, price float64) []bool {
	type step struct{ shownAfterShown, omittedAfterShown bool }
	steps := make([]step, len(worth))
	gap := price * float64(s.gapSize) * gapDislike
	shown, omitted := math.Inf(-1), 0.0 // the best profit so far, by the state of the last row
	for i, w := range worth {
		stay, open := shown, omitted-gap
		if !s.joined[i] {
			stay -= gap
		}
		steps[i] = step{stay >= open, shown >= omitted}
		shown, omitted = max(stay, open)+w-price*float64(s.sizes[i]), max(shown, omitted)
		if s.chosen[i] {
			shown, omitted = 0, math.Inf(-1)
		}
	}
	bought := make([]bool, len(worth))
	isShown := shown >= omitted
	for i, step := range slices.Backward(steps) {
		bought[i] = isShown
		isShown = isShown && step.shownAfterShown || !isShown && step.omittedAfterShown
	}
	return bought
}

// cost returns the bytes that a set of rows takes, with a gap marker for each run.
func (s *selection) cost(set []bool) int {
	total := 0
	for i, in := range set {
		if !in {
			continue
		}
		if total += s.sizes[i]; !s.joined[i] || !set[i-1] {
			total += s.gapSize
		}
	}
	return total
}

// pieces shows the chosen rows. Those that were shortened share the room that is left.
func (s *selection) pieces() []piece {
	shortened := 0
	for i, chosen := range s.chosen {
		shortened += count(chosen && s.sizes[i] < s.rows[i].size())
	}
	var pieces []piece
	left := s.left
	for i, chosen := range s.chosen {
		if !chosen {
			continue
		}
		r := &s.rows[i]
		p := r.shortened(s.longest)
		if s.sizes[i] < r.size() {
			if wider := r.shortened(s.sizes[i] + left/shortened); len(wider.text) > len(p.text) {
				left, p = left-(len(wider.text)-len(p.text)), wider
			}
			shortened--
		}
		pieces = append(pieces, p)
	}
	return pieces
}
