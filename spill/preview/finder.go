package preview

import "encoding/binary"

// finder looks for many words at once, ignoring ASCII case, at several
// gigabytes a second. It hashes the four bytes at every second offset into a
// table. A word is entered there twice, by its first four bytes and by the four
// after its first, so it is met at an odd offset as well as at an even one.
type finder struct {
	table   [1 << tableBits]uint8
	byFirst [256][]*word
}

const (
	tableBits = 15
	gram      = 4 // bytes hashed, and the length of the shortest word

	startsHere   = 1 << 0
	startsBefore = 1 << 1

	// followers complete the second entry of a word that has only four bytes.
	followers = " \t\r\n\x1b:;!]).,-=eius"
)

func newFinder(words []word) *finder {
	f := new(finder)
	for i := range words {
		w := &words[i]
		f.byFirst[w.text[0]] = append(f.byFirst[w.text[0]], w)
		f.table[slot([]byte(w.text))] |= startsHere
		for _, c := range followers {
			f.table[slot([]byte(w.text[1:]+string(c)))] |= startsBefore
		}
	}
	return f
}

func slot(p []byte) uint32 {
	const lowerCase, goldenRatio = 0x20202020, 0x9e3779b1
	return (binary.LittleEndian.Uint32(p) | lowerCase) * goldenRatio >> (32 - tableBits)
}

// next returns the first word at or after from, or nil.
func (f *finder) next(text []byte, from int) (int, *word) {
	i := from
	for ; i+gram <= len(text); i += 2 {
		i += f.skip(text[i:])
		entry := f.table[slot(text[i:])]
		if entry&startsBefore != 0 && i > from {
			if w := f.prefix(text[i-1:]); w != nil {
				return i - 1, w
			}
		}
		if entry&startsHere != 0 {
			if w := f.prefix(text[i:]); w != nil {
				return i, w
			}
		}
	}
	if i > from && i <= len(text) {
		return i - 1, f.prefix(text[i-1:])
	}
	return 0, nil
}

// skip is the hot loop: it passes over the blocks in which no word can start,
// and always leaves a gram to look at.
func (f *finder) skip(text []byte) int {
	t, i := &f.table, 0
	for ; i <= len(text)-12; i += 8 {
		p := (*[12]byte)(text[i : i+12])
		if t[slot(p[0:])]|t[slot(p[2:])]|t[slot(p[4:])]|t[slot(p[6:])] != 0 {
			break
		}
	}
	for i+2+gram <= len(text) && t[slot(text[i:])] == 0 {
		i += 2
	}
	return i
}

// prefix returns the word that text starts with, or nil.
func (f *finder) prefix(text []byte) *word {
	for _, w := range f.byFirst[lower(text[0])] {
		if hasPrefixFold(text, w.text) {
			return w
		}
	}
	return nil
}
