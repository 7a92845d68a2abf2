package preview

import (
	"hash/crc32"
	"math"
	"slices"
)

// ranking estimates what each row is worth to a reader who asks why the command failed.
type ranking struct {
	rows     []row
	sizes    []int
	shapes   []uint32
	totals   map[uint32]float64 // rows of each shape
	nth      []float64          // the row's place among them
	evidence []float64
}

func newRanking(rows []row, sizes []int) *ranking {
	n := len(rows)
	k := &ranking{
		rows: rows, sizes: sizes,
		shapes: make([]uint32, n), totals: map[uint32]float64{}, nth: make([]float64, n), evidence: make([]float64, n),
	}
	seen, offset := newNovelty(), int64(0)
	for i, r := range rows {
		k.shapes[i] = shapeOf(r.text)
		k.totals[k.shapes[i]]++
		k.nth[i] = k.totals[k.shapes[i]]
		if r.cues.evidence() > 0 {
			k.evidence[i] = seen.weigh(r.cues, k.nth[i], offset)
		}
		if r.noise != 0 {
			k.evidence[i] *= noiseEvidence
		}
		// An error that a test logs and then passes explains little.
		if i+1 < n && rows[i+1].cues.any(passing) && !r.cues.any(failed|thrown) {
			k.evidence[i] *= survivedShare
		}
		offset += int64(sizes[i])
	}
	return k
}

// ofFailure gives every row some worth: evidence, its context, and failing that the end.
func (k *ranking) ofFailure() []float64 {
	worth := k.withContext()
	for i := range worth {
		worth[i] += baseWorth
	}
	k.discount(worth)
	return worth
}

// ofStrongEvidence gives worth only to strong evidence and what lies close to it.
func (k *ranking) ofStrongEvidence() []float64 {
	for i, r := range k.rows {
		if !r.cues.strong() || r.noise != 0 && r.noise != loggedError {
			k.evidence[i] = 0
		}
	}
	worth := k.withContext()
	for i, w := range worth {
		if w < faintWorth {
			worth[i] = 0
		}
	}
	k.discount(worth)
	return worth
}

// withContext returns each row's evidence plus what reaches it from other rows.
func (k *ranking) withContext() []float64 {
	worth := slices.Clone(k.evidence)
	k.spread(worth, forwards, nearReach, afterShare, pileUp)
	k.spread(worth, backwards, nearReach, beforeShare, pileUp)
	k.spread(worth, forwards, farReach, farShare, 0)
	k.spread(worth, backwards, farReach, farShare, 0)
	return worth
}

const forwards, backwards = +1, -1

// spread adds to worth a share of the evidence behind each row, fading over
// reach bytes. Of two pieces of evidence, the weaker adds only pile of itself.
func (k *ranking) spread(worth []float64, step int, reach, share, pile float64) {
	i, carried := 0, 0.0
	if step == backwards {
		i = len(worth) - 1
	}
	for ; 0 <= i && i < len(worth); i += step {
		carried /= 1 + k.distance(max(i, i-step))/reach
		worth[i] += share * carried
		carried = max(carried, k.evidence[i]) + pile*min(carried, k.evidence[i])
	}
}

// distance is how far row i seems from the one before it. An indented line
// continues a message, and a passing test ends it.
func (k *ranking) distance(i int) float64 {
	if i == 0 || i == len(k.rows) || k.rows[i].first > k.rows[i-1].last+1 {
		return math.Inf(1)
	}
	d := lineDistance + k.length(i)
	switch c := k.rows[i].cues; {
	case c.any(passing):
		return d * passingStretch
	case c.any(indented | traced):
		return d * indentedStretch
	}
	return d
}

// length is a row's size, up to the point where more says no more.
func (k *ranking) length(i int) float64 { return float64(min(k.sizes[i], 180)) }

// discount scales worth by what a row says itself, and by how far it is from the
// end. Rows of a common shape are noise, and put little distance in between.
func (k *ranking) discount(worth []float64) {
	texts := map[uint32]bool{}
	for i, r := range k.rows {
		text := crc32.ChecksumIEEE(trimTimestamp(r.text))
		switch {
		case r.cues.any(blank):
			worth[i] *= blankShare
			continue
		case r.cues.any(passing):
			worth[i] *= passingShare
		case texts[text]:
			worth[i] *= copyShare
		}
		texts[text] = true
		worth[i] *= math.Sqrt(k.length(i) / math.Sqrt(k.nth[i]))
	}
	fromEnd := 0.0
	for i := range slices.Backward(worth) {
		worth[i] /= math.Sqrt(1 + fromEnd/endReach)
		fromEnd += k.length(i) / k.totals[k.shapes[i]]
	}
}
