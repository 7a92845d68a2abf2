package preview

import "math"

// novelty discounts evidence for having been seen before: the first error of a
// kind explains more than the hundredth. Its memory is fixed.
type novelty struct {
	shapes [1 << 12]struct{ shape, count uint32 }
	kinds  map[cues]kindSeen
}

// kindSeen is a count of lines with the same cues, which fades with distance.
type kindSeen struct {
	count  float64
	offset int64
}

func newNovelty() *novelty { return &novelty{kinds: map[cues]kindSeen{}} }

// count adds a line of this shape, and returns how many that makes. A collision
// forgets the older shape.
func (n *novelty) count(shape uint32) float64 {
	slot := &n.shapes[shape%uint32(len(n.shapes))]
	if slot.shape != shape {
		slot.shape, slot.count = shape, 0
	}
	slot.count = min(slot.count, math.MaxUint32-1) + 1
	return float64(slot.count)
}

// weigh returns the evidence of the nth line of its shape, met at offset.
func (n *novelty) weigh(c cues, nth float64, offset int64) float64 {
	kind := n.kinds[c&^source]
	kind.count /= 1 + float64(offset-kind.offset)/kindFade
	evidence := c.evidence() / nth / math.Pow(1+kind.count, kindPower)
	if nth == 1 {
		n.kinds[c&^source] = kindSeen{kind.count + 1, offset}
	}
	return evidence
}

// shapeOf hashes the start of a line without the words that hold digits, so that
// lines from one template agree. The hash is FNV-1a.
func shapeOf(line []byte) uint32 {
	const basis, prime = 2166136261, 16777619
	hash, beforeWord, numeric := uint32(basis), uint32(basis), false
	for _, c := range line[:min(len(line), 160)] {
		switch {
		case isDigit(c):
			hash, numeric = beforeWord, true
		case isLetter(c):
			if !numeric {
				hash = (hash ^ uint32(c)) * prime
			}
		case c == ' ':
			beforeWord, numeric = hash, false
		default:
			hash = (hash ^ uint32(c)) * prime
			beforeWord, numeric = hash, false
		}
	}
	return hash
}
