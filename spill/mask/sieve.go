package mask

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"strings"
)

// A sieve finds the triggers of all rules in one pass that tests three bytes at
// every second position. That misses none: of two neighbouring triples in a
// trigger, one lies at a tested position, and the sieve knows both.
type sieve struct {
	// thirds has, for each pair of bytes, a bit for the low five bits of every
	// byte that completes a known triple.
	thirds [1 << 16]uint32
	// places has, for the hash of a pair, where triples that start with it lie.
	places [1 << hashBits][]place
}

const hashBits = 11

func hash(pair uint16) uint16 { return pair * 40503 >> (16 - hashBits) }

// A place is where in a rule's trigger a triple lies.
type place struct {
	rule   *rule
	offset int
}

func newSieve(rules []*rule) *sieve {
	s := new(sieve)
	for _, r := range rules {
		// The later triple goes first, so that a rule's matches come in order.
		offset := rarestFour(r.trigger)
		s.add(place{r, offset + 1})
		s.add(place{r, offset})
	}
	return s
}

func (s *sieve) add(p place) {
	triple := p.rule.trigger[p.offset:]
	third := ^uint32(0) // a trigger of three bytes may be followed by any
	if len(triple) > 2 {
		third = 1 << (triple[2] & 31)
	}
	for _, a := range spellings(triple[0], p.rule.anyCase) {
		for _, b := range spellings(triple[1], p.rule.anyCase) {
			pair := uint16(a) | uint16(b)<<8
			s.thirds[pair] |= third
			s.places[hash(pair)] = append(s.places[hash(pair)], p)
		}
	}
}

func spellings(b byte, anyCase bool) []byte {
	if anyCase && lower.has(b) {
		return []byte{b, b - 'a' + 'A'}
	}
	return []byte{b}
}

// rarestFour returns the offset of the four bytes of trigger whose two triples are least likely in ordinary text.
func rarestFour(trigger string) int {
	const rareToCommon = "_zqjxkvy-.wbfghmpud/clrsnioate "
	cost := func(triple string) (product int) {
		product = 1
		for _, b := range []byte(triple) {
			product *= 2 + strings.IndexByte(rareToCommon, b)
		}
		return product
	}
	best, bestCost := 0, math.MaxInt
	for i := 0; i+4 <= len(trigger); i++ {
		if both := cost(trigger[i:i+3]) + cost(trigger[i+1:i+4]); both < bestCost {
			best, bestCost = i, both
		}
	}
	return best
}

// triggers yields the start and the rule of each trigger in text[from:]. One
// that ends the text may be left for the next call.
func (s *sieve) triggers(text []byte, from int) iter.Seq2[int, *rule] {
	return func(yield func(int, *rule) bool) {
		for i := s.next(text, from); i >= 0; i = s.next(text, i+2) {
			for _, p := range s.places[hash(binary.LittleEndian.Uint16(text[i:]))] {
				start := i - p.offset
				if start >= from && p.rule.triggeredBy(text[start:]) && !yield(start, p.rule) {
					return
				}
			}
		}
	}
}

// next returns the first of i, i+2, ... at which a known triple may lie, or -1.
// Nearly all of the package's time is spent here, hence one branch and no
// bounds check for sixteen bytes.
func (s *sieve) next(text []byte, i int) int {
	for ; i+17 <= len(text); i += 16 {
		t := text[i : i+17 : i+17]
		if (s.test(t[0:])|s.test(t[2:])|s.test(t[4:])|s.test(t[6:])|
			s.test(t[8:])|s.test(t[10:])|s.test(t[12:])|s.test(t[14:]))&1 != 0 {
			break
		}
	}
	for ; i+3 <= len(text); i += 2 {
		if s.test(text[i:])&1 != 0 {
			return i
		}
	}
	return -1
}

// test answers, in its lowest bit, whether t may start with a known triple.
func (s *sieve) test(t []byte) uint32 {
	return s.thirds[binary.LittleEndian.Uint16(t)] >> (t[2] & 31)
}

func (r *rule) triggeredBy(text []byte) bool {
	if len(text) < len(r.trigger) {
		return false
	}
	text = text[:len(r.trigger)]
	if r.anyCase {
		return bytes.EqualFold(text, []byte(r.trigger))
	}
	return text[0] == r.trigger[0] && string(text) == r.trigger
}
