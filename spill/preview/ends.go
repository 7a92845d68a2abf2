package preview

import (
	"iter"
	"slices"
)

// ends returns an unbroken head and tail that together take at most room bytes.
// What the reader has seen already counts towards the head's half.
func ends(rows []row, room, seen int) (head, tail []piece) {
	head, used := take(slices.All(rows), (room-seen)/2, (*row).start)
	// A line that was cut for the head may have an end for the tail.
	taken := len(head)
	if taken > 0 && head[taken-1].size != rows[taken-1].size() {
		taken--
	}
	tail, _ = take(slices.Backward(rows[taken:]), room-used, (*row).end)
	slices.Reverse(tail)
	return head, tail
}

// take shows rows until room runs out or some are missing. It stops between
// lines, unless that would waste much.
func take(rows iter.Seq2[int, row], room int, cut func(*row, int) piece) (pieces []piece, used int) {
	for _, r := range rows {
		if n := len(pieces); n > 0 && (r.first > pieces[n-1].last+1 || r.last < pieces[n-1].first-1) {
			break
		}
		if left := room - used; r.size() > left {
			if left >= min(room/4, 200) && r.canCut(left) {
				p := cut(&r, left)
				return append(pieces, p), used + p.size
			}
			break
		}
		pieces, used = append(pieces, r.whole()), used+r.size()
	}
	return pieces, used
}
