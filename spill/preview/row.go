package preview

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
}

// plain reports whether the row is shown as its text and nothing more.
func (r *row) plain() bool { return !r.folded && !r.summary && !r.startsMid && !r.endsMid }

// absorb takes in the next row if the two together are tiny, or if they are
// parts of one line and either is empty.
func (r *row) absorb(next row, tiny int) bool {
	switch {
	case next.seen != r.seen:
		return false
	case next.first == r.last && len(next.text) == 0:
	case next.first == r.last && len(r.text) == 0:
		*r = next
	case next.first == r.last+1 && len(r.text)+len(next.text) < tiny && r.plain() && next.plain():
		// The rows' text is stored in order, so this overwrites at most next's own.
		r.text = append(append(r.text, '\n'), next.text...)
		r.last = next.last
		r.cues = (r.cues|next.cues)&^(passing|blank) | r.cues&next.cues
	default:
		return false
	}
	return true
}
