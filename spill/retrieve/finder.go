package retrieve

import (
	"bytes"
	"iter"
	"math"
	"slices"
)

// A finder tells which lines of raw output may hold one of a pattern's literals once they are cleaned.
//
// Cleaning only leaves bytes out, so each byte of such a literal is in the raw line, in order. The finder
// jumps to the literal's rarest byte, its anchor, and checks that the rest follows, with at most colour codes
// or other things that cleaning drops in between. Only a backspace can also take out plain text.
type finder struct {
	literals
	// anchored holds the literals by their anchor.
	anchored [256][]anchoredLiteral
	anchors  []byte
	// sieve is set if the anchors are so common that a look at every byte is quicker than jumping.
	sieve *sieve
}

// anchoredLiteral is a literal from its anchor on, and the count of its bytes before that.
type anchoredLiteral struct {
	rest   string
	before int
}

// What each step costs, in bytes of a look at every byte.
const (
	jumpCost = 70
	lineCost = 1000
)

// startOfC1 is the first byte of the C1 controls, which cleaning drops, and also of characters such as "°".
const startOfC1 = 0xc2

// foldsBeyondASCII holds the two characters that match an ASCII letter when case is ignored: the Kelvin sign, and the long s.
func foldsBeyondASCII(letter byte) string {
	switch letter {
	case 'k':
		return "\u212a"
	case 's':
		return "\u017f"
	}
	return ""
}

// newFinder picks the anchors by how common they are in a sample. It returns nil if there are no literals.
func newFinder(l literals, sample []byte) *finder {
	if l.texts == nil {
		return nil
	}
	f := &finder{literals: l}
	sample = slices.Clone(sample)
	var counts [256]int
	for i, b := range sample {
		sample[i] = f.fold(b)
		counts[sample[i]]++
	}
	cost := 0
	for _, text := range l.texts {
		at := bestAnchor(text, sample, &counts)
		if f.anchored[text[at]] == nil {
			cost += jumpCost * counts[text[at]]
		}
		f.add(text[at], anchoredLiteral{text[at:], at})
		if l.anyCase && 'a' <= text[at] && text[at] <= 'z' {
			f.add(text[at]-'a'+'A', anchoredLiteral{text[at:], at})
		}
		if other := foldsBeyondASCII(text[at]); l.anyCase && other != "" {
			f.add(other[0], anchoredLiteral{rest: other})
		}
	}
	if cost > len(sample) {
		f.sieve = newSieve(f)
	}
	return f
}

// bestAnchor weighs the jumps to a byte against the lines that the rest from there would let through.
func bestAnchor(text string, sample []byte, counts *[256]int) (best int) {
	const tellingRest, mostTried = 4, 64
	least := math.MaxInt
	for at := range min(max(1, len(text)-tellingRest+1), mostTried) {
		if cost := jumpCost * counts[text[at]]; cost < least {
			if cost += lineCost * bytes.Count(sample, []byte(text[at:])); cost < least {
				best, least = at, cost
			}
		}
	}
	return best
}

func (f *finder) add(anchor byte, l anchoredLiteral) {
	if f.anchored[anchor] == nil {
		f.anchors = append(f.anchors, anchor)
	}
	f.anchored[anchor] = append(f.anchored[anchor], l)
}

func (f *finder) fold(b byte) byte {
	if f.anyCase && 'A' <= b && b <= 'Z' {
		return b - 'A' + 'a'
	}
	return b
}

// mayHide reports whether a raw byte that is not the wanted one may yet lead to it: it starts something
// that cleaning drops, or another case of that letter. Cleaning joins nothing across a carriage return.
func (f *finder) mayHide(raw, wanted byte) bool {
	const del = 0x7f
	if raw < ' ' {
		return raw != '\n' && raw != '\r' && raw != '\t'
	}
	return raw >= del && (raw == del || raw == startOfC1 || f.anyCase && foldsBeyondASCII(wanted) != "" && raw == foldsBeyondASCII(wanted)[0])
}

// mayFollow reports whether a raw text may start with wanted once it is cleaned.
func (f *finder) mayFollow(raw []byte, wanted string) bool {
	for len(wanted) > 0 && len(raw) > 0 {
		if f.fold(raw[0]) == wanted[0] && !startsWithC1(raw) {
			raw, wanted = raw[1:], wanted[1:]
		} else if !f.mayHide(raw[0], wanted[0]) {
			return false
		} else if size := colourCodeSize(raw); size > 0 {
			raw = raw[size:]
		} else {
			return true
		}
	}
	return len(wanted) == 0
}

func startsWithC1(raw []byte) bool {
	return len(raw) > 1 && raw[0] == startOfC1 && 0x80 <= raw[1] && raw[1] <= 0x9f
}

// colourCodeSize returns the size of a sequence such as ESC[1;31m that starts a text, or 0.
func colourCodeSize(raw []byte) int {
	if len(raw) < 3 || raw[0] != '\x1b' || raw[1] != '[' {
		return 0
	}
	for i := 2; i < len(raw) && ' ' <= raw[i] && raw[i] <= '~'; i++ {
		if raw[i] >= '@' {
			return i + 1
		}
	}
	return 0
}

// literalAt returns a literal whose anchor may be text[at].
func (f *finder) literalAt(text []byte, at int) (anchoredLiteral, bool) {
	for _, l := range f.anchored[text[at]] {
		if f.mayFollow(text[at+1:], l.rest[1:]) {
			return l, true
		}
	}
	return anchoredLiteral{}, false
}

// hits yields the places where a literal's anchor may be, in no order. After each it goes on at the next line.
func (f *finder) hits(text []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		if f.sieve != nil {
			f.walk(text, yield)
			return
		}
		for _, anchor := range f.anchors {
			if !f.jump(text, anchor, yield) {
				return
			}
		}
	}
}

func (f *finder) jump(text []byte, anchor byte, yield func(int) bool) bool {
	for at := 0; at < len(text); at++ {
		skipped := bytes.IndexByte(text[at:], anchor)
		if skipped < 0 {
			break
		}
		at += skipped
		if _, found := f.literalAt(text, at); found {
			if !yield(at) {
				return false
			}
			at = lineEnd(text, at)
		}
	}
	return true
}

func (f *finder) walk(text []byte, yield func(int) bool) {
	for at := 0; at < len(text); {
		at = f.sieve.next(text, at)
		for end := min(len(text), at+3*sieveStep); at < end; at++ {
			if _, found := f.literalAt(text, at); found {
				if !yield(at) {
					return
				}
				at = lineEnd(text, at)
			}
		}
	}
}

func lineStart(text []byte, at int) int { return bytes.LastIndexByte(text[:at], '\n') + 1 }

// lineEnd returns the place of the newline that ends the line with text[at] in it, or the text's end.
func lineEnd(text []byte, at int) int {
	if size := bytes.IndexByte(text[at:], '\n'); size >= 0 {
		return at + size
	}
	return len(text)
}

// candidates appends the start of each line that may match, in order.
func (f *finder) candidates(starts []int, text []byte) []int {
	for at := range f.hits(text) {
		starts = append(starts, lineStart(text, at))
	}
	for at := 0; at < len(text); at = lineEnd(text, at) {
		skipped := bytes.IndexByte(text[at:], '\b')
		if at += skipped; skipped < 0 {
			break
		}
		if start := lineStart(text, at); f.holdsInOrder(text[start:lineEnd(text, at)]) {
			starts = append(starts, start)
		}
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

// mayMatch is candidates for one line, or a piece of one. A nil finder rules nothing out.
func (f *finder) mayMatch(text []byte) bool {
	if f == nil {
		return true
	}
	for range f.hits(text) {
		return true
	}
	return bytes.IndexByte(text, '\b') >= 0 && f.holdsInOrder(text)
}

// holdsInOrder reports whether a line has the bytes of a literal in order, however far apart. That is all there is to go by if it has a backspace.
func (f *finder) holdsInOrder(line []byte) bool {
	return slices.ContainsFunc(f.texts, func(literal string) bool {
		rest := line
		for i := range len(literal) {
			at := bytes.IndexByte(rest, literal[i])
			if f.anyCase && 'a' <= literal[i] && literal[i] <= 'z' {
				for _, other := range []byte(string(literal[i]-'a'+'A') + foldsBeyondASCII(literal[i])) {
					if found := bytes.IndexByte(rest, other); found >= 0 && (at < 0 || found < at) {
						at = found
					}
				}
			}
			if rest = rest[at+1:]; at < 0 {
				return false
			}
		}
		return true
	})
}

// firstLiteral returns the part of a cleaned line where a literal seems to stand, or nil.
func (f *finder) firstLiteral(line []byte) []byte {
	for at := range f.hits(line) {
		l, _ := f.literalAt(line, at)
		return line[runeStart(line, max(0, at-l.before)):runeStart(line, min(len(line), at+len(l.rest)))]
	}
	return nil
}
