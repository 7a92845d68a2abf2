package spill

// Share divides a budget between two texts of the given sizes. Neither gets less than half of it, unless it needs less.
func Share(budget int, first, second int64) (forFirst, forSecond int) {
	forSecond = max(1, int(min(second, max(int64(budget/2), int64(budget)-first))))
	return max(1, budget-forSecond), forSecond
}

// shareBudget sets aside, in each stream, what the other's reply may take. No source may write meanwhile.
func (s *supervisor) shareBudget(findings Findings) {
	if !s.spec.SharedBudget {
		return
	}
	ours := len(findings.Text("", 0)) + 1
	if findings.hasExcerpts() {
		ours = maxFindings
	}
	for _, notice := range s.stderr.notices {
		ours += len(notice) + 1
	}
	const maskNotice = 120
	budget := s.spec.Budget()
	forStdout, forStderr := Share(budget, s.stdout.bytes+maskNotice, s.stderr.bytes+int64(ours)+maskNotice)
	s.stdout.reserved, s.stderr.reserved = budget-forStdout, budget-forStderr
}
