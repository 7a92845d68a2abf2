package preview

import (
	"cmp"
	"container/heap"
	"slices"
)

// Pages kept beyond a budget's worth. The ends need a margin because cleaning
// shrinks text, and the recent pages because most failures are near the end.
// Any two pages in a row hold at least pageSize bytes, so the recent ones
// always hold the half of a budget that a tail needs.
const (
	spareFirstPages  = 16
	spareRecentPages = 96
	spareBestPages   = 96
)

// keeper holds a bounded choice of pages: the first, the most recent and, of
// those in between, the ones with the highest priority.
type keeper struct {
	budgetPages int
	endPages    int // how many full pages' worth to keep of each end
	first       []*page
	recent      []*page // oldest first
	recentBytes int
	best        byPriority
	dropped     *page // ready for reuse, so that a long stream allocates no more pages
}

func newKeeper(budget int) keeper {
	// An end is shown with half of the budget. The other half is its margin, or only an eighth of a large budget.
	end := min(budget, max(LargeBudget, budget/2+budget/8))
	return keeper{budgetPages: budget/pageSize + 1, endPages: end/pageSize + 1}
}

// blank returns a page to fill.
func (k *keeper) blank() *page {
	if p := k.dropped; p != nil {
		k.dropped = nil
		return p
	}
	return &page{text: make([]byte, 0, pageSize)}
}

func (k *keeper) add(p *page) {
	if p.offset < int64(k.endPages+spareFirstPages)*pageSize {
		k.first = append(k.first, p)
		return
	}
	k.recent, k.recentBytes = append(k.recent, p), k.recentBytes+len(p.text)
	for len(k.recent) > k.budgetPages+spareRecentPages || k.recentBytes > (k.endPages+spareRecentPages)*pageSize {
		oldest := k.recent[0]
		k.recent[0] = nil
		k.recent, k.recentBytes = k.recent[1:], k.recentBytes-len(oldest.text)
		k.retire(oldest)
	}
}

// retire makes a page that is no longer recent compete for its place.
func (k *keeper) retire(p *page) {
	switch {
	case len(k.best) < spareBestPages:
		heap.Push(&k.best, p)
	case p.priority > k.best[0].priority:
		k.dropped, k.best[0] = k.best[0], p
		heap.Fix(&k.best, 0)
	default:
		k.dropped = p
	}
}

// pages returns what is kept, in the stream's order.
func (k *keeper) pages() []*page {
	all := slices.Concat(k.first, k.best, k.recent)
	slices.SortFunc(all, func(a, b *page) int { return cmp.Compare(a.offset, b.offset) })
	return all
}

// byPriority is a heap with the least valuable page on top.
type byPriority []*page

func (h byPriority) Len() int           { return len(h) }
func (h byPriority) Less(i, j int) bool { return h[i].priority < h[j].priority }
func (h byPriority) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byPriority) Push(p any)        { *h = append(*h, p.(*page)) }

func (h *byPriority) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
