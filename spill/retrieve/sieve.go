package retrieve

// A sieve looks at every byte of a text for the first sieveWidth bytes of any of a finder's literals, with no branch for each.
// It is the shift-or algorithm. The literals share eight buckets, a bit for each, and a byte's entry says, for each place
// in a literal, which buckets that byte rules out there. An entry is shifted into place and added to those before it.
// The sieve holds the entries ready shifted, for each byte of a step.
type sieve [sieveStep][256]uint64

const (
	sieveWidth = 4
	// The last two buckets are for a literal that is interrupted after its first byte, and after its second.
	literalBuckets = 6
)

func newSieve(f *finder) *sieve {
	s := new(sieve)
	for b := range s[0] {
		s[0][b] = 1<<(8*sieveWidth) - 1
	}
	buckets := map[string]int{}
	for _, anchor := range f.anchors {
		for _, l := range f.anchored[anchor] {
			if _, known := buckets[l.rest]; !known {
				buckets[l.rest] = len(buckets) % literalBuckets
			}
			s.add(f, buckets[l.rest], l.rest, min(len(l.rest), sieveWidth)-1)
			for place := 1; place < min(len(l.rest), sieveWidth)-1; place++ {
				s.addInterrupted(f, literalBuckets+place-1, l.rest, place)
			}
		}
	}
	for i := range s {
		for b, entry := range s[0] {
			s[i][b] = entry << (8 * i)
		}
	}
	return s
}

// add lets a bucket take a literal's bytes up to a last place, where it may also be interrupted.
func (s *sieve) add(f *finder, bucket int, literal string, last int) {
	s.allow(bucket, func(place int, b byte) bool {
		return place > last || f.fold(b) == literal[place] || place == last && place > 0 && f.mayHide(b, literal[place])
	})
}

// addInterrupted lets a bucket take a literal's bytes before a place, and something there that may hide the next.
func (s *sieve) addInterrupted(f *finder, bucket int, literal string, at int) {
	s.allow(bucket, func(place int, b byte) bool {
		return place > at || place < at && f.fold(b) == literal[place] || place == at && f.mayHide(b, literal[at])
	})
}

func (s *sieve) allow(bucket int, allowed func(place int, b byte) bool) {
	for place := range sieveWidth {
		for b := range s[0] {
			if allowed(place, byte(b)) {
				s[0][b] &^= 1 << (8*(sieveWidth-1-place) + bucket)
			}
		}
	}
}

// next returns a place from at on, before which no literal starts. One may start within the next three steps.
func (s *sieve) next(text []byte, at int) int {
	// The byte at i rules on the literals that start at i, i-1, i-2 and i-3, and each start has one byte of the word.
	const starts = 1<<(8*sieveStep) - 1
	if at+sieveWidth-1 > len(text) {
		return at
	}
	carried := s[0][text[at]]>>24 | s[0][text[at+1]]>>16 | s[0][text[at+2]]>>8
	for ahead := text[sieveWidth-1:]; at+3*sieveStep <= len(ahead); at += 3 * sieveStep {
		t := (*[3 * sieveStep]byte)(ahead[at:])
		first := carried | s[0][t[0]] | s[1][t[1]] | s[2][t[2]] | s[3][t[3]] | s[4][t[4]]
		second := first>>(8*sieveStep) | s[0][t[5]] | s[1][t[6]] | s[2][t[7]] | s[3][t[8]] | s[4][t[9]]
		third := second>>(8*sieveStep) | s[0][t[10]] | s[1][t[11]] | s[2][t[12]] | s[3][t[13]] | s[4][t[14]]
		if first&second&third&starts != starts {
			break
		}
		carried = third >> (8 * sieveStep)
	}
	return at
}

// sieveStep is how many starts a 64-bit word has room to settle at a time.
const sieveStep = 8 - (sieveWidth - 1)
