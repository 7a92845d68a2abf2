package preview

import (
	"strings"
	"testing"
)

// A row costs a hundred bytes and more, so one for each of these lines would take many times the budget.
func TestRowsAreFewAtALargeBudget(t *testing.T) {
	const budget = 16 * LargeBudget
	for name, unit := range map[string]string{
		"JSON":          `{"a":1}` + "\n" + `{"a":2}` + "\n",
		"frames":        "error: a\rb\nerror: c\rd\n",
		"short repeats": strings.Repeat("a\n", 30) + strings.Repeat("b\n", 30),
	} {
		b := New(budget)
		_, _ = b.Write([]byte(strings.Repeat(unit, 16*pageSize/len(unit))))
		if rows := b.makeRows(linesOf(append(b.kept.pages(), b.open), 0), budget, Options{Failed: true}, nil, true); len(rows) > 32 {
			t.Errorf("%s: 16 pages made %d rows", name, len(rows))
		}
	}
}
