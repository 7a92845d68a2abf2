package preview

// selection is a choice of rows that, with its gap markers, never outgrows its room.
type selection struct {
	rows   []row
	sizes  []int  // of each row, shortened if it is long
	joined []bool // no line is missing between the row and the one before it
	chosen []bool
	// narrowed holds the spans to show of some long rows.
	narrowed map[int][]span
	left     int // of the room
	gapSize  int
	longest  int
}

func newSelection(rows []row, room, gapSize int) *selection {
	s := &selection{
		rows:     rows,
		sizes:    make([]int, len(rows)),
		joined:   make([]bool, len(rows)),
		chosen:   make([]bool, len(rows)),
		narrowed: map[int][]span{},
		left:     room - gapSize, // with nothing chosen, all is one gap
		gapSize:  gapSize,
		longest:  min(max(longLine, int(float64(room)*longLineShare)), room/2),
	}
	for i := range rows {
		s.joined[i] = i > 0 && rows[i].follows(&rows[i-1])
		if s.sizes[i] = rows[i].size(); s.sizes[i] > s.longest {
			s.sizes[i] = rows[i].shortened(s.longest).size
		}
	}
	return s
}

// add chooses row i, if there is room.
func (s *selection) add(i int) bool {
	if s.chosen[i] || s.rows[i].seen {
		return true
	}
	cost := s.costOf(i)
	if cost > s.left {
		return false
	}
	s.left, s.chosen[i] = s.left-cost, true
	return true
}

// costOf is what a row adds to the others that are chosen.
func (s *selection) costOf(i int) int {
	cost := s.sizes[i] + s.gapSize // it splits a gap in two, unless it lies at an edge
	if s.joined[i] && s.chosen[i-1] {
		cost -= s.gapSize
	}
	if i+1 < len(s.rows) && s.joined[i+1] && s.chosen[i+1] {
		cost -= s.gapSize
	}
	return cost
}

// addAll chooses all of the rows, with their headings, or none if less than floor bytes would be left.
func (s *selection) addAll(rows []int, floor int) bool {
	var added []int
	left := s.left
	for _, i := range rows {
		for _, i := range []int{s.headingOf(i), i} {
			if !s.chosen[i] && !s.rows[i].seen {
				s.left, s.chosen[i], added = s.left-s.costOf(i), true, append(added, i)
			}
		}
	}
	if s.left >= max(floor, 0) {
		return true
	}
	for _, i := range added {
		s.chosen[i] = false
	}
	s.left = left
	return false
}

// headingOf returns the row that names the file or the test which row i is listed under, or else i.
func (s *selection) headingOf(i int) int {
	at := i - s.rows[i].heading
	if at >= 0 && s.rows[at].index == s.rows[i].index-s.rows[i].heading && (isFileName(s.rows[at].text) || s.rows[at].cues.any(named) && !s.rows[i].cues.any(named)) {
		return at
	}
	return i
}

// narrow shows only some spans of a row that is not chosen yet, if that is shorter.
func (s *selection) narrow(i int, spans []span) bool {
	size := s.rows[i].show(spans...).size
	if len(spans) == 0 || size >= s.sizes[i] || !s.rows[i].plain() || s.rows[i].first != s.rows[i].last {
		return false
	}
	s.narrowed[i], s.sizes[i] = spans, size
	return true
}

// widen shows a narrowed row whole again, unless it is very long or less than floor bytes would be left.
func (s *selection) widen(i, floor int) {
	if more := s.rows[i].size() - s.sizes[i]; s.chosen[i] && s.rows[i].size() <= 2*s.longest && s.left-more >= max(floor, 0) {
		s.narrowed[i] = []span{{0, len(s.rows[i].text)}}
		s.left, s.sizes[i] = s.left-more, s.rows[i].size()
	}
}

// pinEnd chooses the last row, and as many before it as fit in size bytes and are no noise.
func (s *selection) pinEnd(size int) {
	for i := len(s.rows) - 1; i >= 0 && (s.rows[i].noise == 0 || !s.rows[i].partBefore) && s.addAll([]int{i}, 0); i-- {
		if size -= s.sizes[i]; i == 0 || s.sizes[i-1] > size || !s.joined[i] || s.rows[i-1].noise != 0 {
			return
		}
	}
}

// pin chooses row i, and those beyond it in one direction that fit in size bytes.
func (s *selection) pin(i, step, size int) {
	for ; 0 <= i && i < len(s.rows) && s.addAll([]int{i}, 0); i += step {
		size -= s.sizes[i]
		if next := i + step; next < 0 || next == len(s.rows) || s.sizes[next] > size || !s.joined[max(i, next)] {
			return
		}
	}
}

// mendHeadings brings the heading of each chosen row, or else drops the row, which would seem to belong to the heading above the gap.
func (s *selection) mendHeadings() {
	for i := range s.rows {
		if s.chosen[i] && !s.add(s.headingOf(i)) {
			s.chosen[i] = false
			if s.costOf(i) < 0 { // its gap would take more than it does
				s.chosen[i] = true
				continue
			}
			s.left += s.costOf(i)
		}
	}
}

// closeGaps shows the rows of each gap whose marker would be as long as they are.
func (s *selection) closeGaps() {
	for i := 1; i < len(s.rows); i++ {
		end, size := i, 0
		for ; s.chosen[i-1] && end < len(s.rows) && s.joined[end] && !s.chosen[end] && !s.rows[end].seen && size <= s.gapSize; end++ {
			size += s.sizes[end]
		}
		if end > i && end < len(s.rows) && s.chosen[end] && s.joined[end] && size <= s.gapSize {
			for ; i < end; i++ {
				s.chosen[i] = true
			}
			s.left += s.gapSize - size
		}
	}
}

// pieces shows the chosen rows. Those that were shortened share the room that is left.
func (s *selection) pieces() []piece {
	s.closeGaps()
	shortened := 0
	for i, chosen := range s.chosen {
		shortened += count(chosen && s.sizes[i] < s.rows[i].size() && s.narrowed[i] == nil)
	}
	var pieces []piece
	left := s.left
	for i, chosen := range s.chosen {
		if !chosen {
			continue
		}
		r := &s.rows[i]
		p := r.shortened(s.longest)
		if spans := s.narrowed[i]; spans != nil {
			p = r.show(spans...)
		} else if s.sizes[i] < r.size() {
			size := s.sizes[i] + left/shortened
			if wider := r.shortened(size); p.size < wider.size && wider.size <= size {
				left, p = left-(wider.size-p.size), wider
			}
			shortened--
		}
		pieces = append(pieces, p)
	}
	return pieces
}
