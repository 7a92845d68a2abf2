package preview

import (
	"math"
	"slices"
)

// fill spends the rest of the room on the rows of most worth. It puts a price on
// a byte, and searches for the lowest price at which all that is worth buying fits.
func (s *selection) fill(worth []float64) {
	if len(worth) == 0 || slices.Max(worth) == 0 {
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
			break
		}
	}
	s.mendHeadings()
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
		} else if s.rows[i].seen {
			shown = math.Inf(-1)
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
