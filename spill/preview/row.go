package preview

import "bytes"

// row is the unit that a preview shows or omits: usually one cleaned line, but
// also a few tiny ones, a folded run of repeats, or a summary of binary data.
type row struct {
	text               []byte // without the last newline
	first, last        int64  // line numbers
	startsMid, endsMid bool   // the start, or the end, of the line is missing
	folded             bool   // text stands for each of the lines
	summary            bool   // text is ours, and describes the lines
	seen               bool   // the reader has it already
	cues               cues

	// A line of JSON, or one with carriage returns in it, may make several rows. These say that it has others before this one, and after.
	partBefore, partAfter bool
	decoded               bool // text was taken from inside JSON

	index  int // among all rows
	indent int
	// heading is how many rows back lies the one that this is indented under, or 0.
	heading int
	noise   noise
}

// follows reports whether nothing is missing between a row and this one.
func (r *row) follows(before *row) bool { return r.index == before.index+1 && r.first <= before.last+1 }

// plain reports whether the row is shown as its text and nothing more.
func (r *row) plain() bool { return !r.folded && !r.summary && !r.startsMid && !r.endsMid }

func (r *row) isPart() bool { return r.partBefore || r.partAfter }

// leastTiny is the size up to which lines share a row at ordinary budgets, where they do so only if neither has a cue.
const leastTiny = 24

// absorb takes in the next row if the two together are tiny, or if they are
// parts of one line and either is empty.
func (r *row) absorb(next row, tiny int) bool {
	switch {
	case next.seen != r.seen || r.isPart() || next.isPart() || r.decoded || next.decoded:
		return false
	case next.first == r.last && len(next.text) == 0:
	case next.first == r.last && len(r.text) == 0:
		*r = next
	case next.first == r.last+1 && len(r.text)+len(next.text) < tiny && r.plain() && next.plain() && (tiny > leastTiny || r.isLike(&next)):
		r.join(next)
	default:
		return false
	}
	return true
}

// absorbPart is absorb for the rows that it refuses: those made of JSON or of a line's frames. Only a large budget has too many of them.
func (r *row) absorbPart(next row, tiny int) bool {
	sameLine := next.first == r.last && r.partAfter && next.partBefore
	nextLine := next.first == r.last+1 && !r.partAfter && !next.partBefore
	if !sameLine && !nextLine || next.seen != r.seen || !r.plain() || !next.plain() || len(r.text)+len(next.text) >= tiny {
		return false
	}
	r.join(next)
	r.partAfter, r.decoded = next.partAfter, r.decoded || next.decoded
	return true
}

func (r *row) join(next row) {
	// The rows' text is stored in order, so this overwrites at most next's own.
	r.text = append(append(r.text, '\n'), next.text...)
	r.last = next.last
	r.cues = (r.cues|next.cues)&^(passing|blank) | r.cues&next.cues
}

// isLike reports whether two rows say nothing, and can be read as one. A blank line joins only a row of the tiniest lines.
func (r *row) isLike(next *row) bool {
	const tiniest = 3
	differences := r.cues ^ next.cues
	lastLine := len(r.text) - 1 - bytes.LastIndexByte(r.text, '\n')
	return (r.cues|next.cues)&^(blank|indented) == 0 && (differences == 0 || differences == blank && lastLine+len(next.text) <= tiniest)
}
