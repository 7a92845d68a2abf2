package preview

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"
)

// maxFailures bounds the work of comparing failures with each other.
const maxFailures = 400

// distinct returns the failures in the order in which to show them, less those that only name another again.
// The unusual come first, so that a flood of one kind hides no other. Among equals, the worth of the first row decides.
func distinct(rows []row, failures []failure, worth []float64) (shown []failure) {
	failures = slices.Clone(failures)
	commonness := commonnessOf(rows, failures)
	slices.SortStableFunc(failures, func(a, b failure) int {
		return cmp.Or(count(b.explained)-count(a.explained), cmp.Compare(commonness[a.start], commonness[b.start]), cmp.Compare(worth[b.start], worth[a.start]))
	})
	// Runners list a failure again, with less detail, so the fuller one must be met first.
	kept := failures[:min(len(failures), maxFailures)]
	words := make([]map[string]bool, len(kept))
	for i, f := range kept {
		words[i] = f.words(rows)
	}
	for i, f := range failures {
		if i >= len(kept) || !isListedAgain(rows, kept, words, i) {
			shown = append(shown, f)
		}
	}
	return shown
}

// commonnessOf scores each failure, by its start. The score grows with how often its message has come
// before, and with how many failures share even its rarest word. Names in quotes count only for the first. It also sets their copies.
func commonnessOf(rows []row, failures []failure) map[int]float64 {
	messages, kinds := make([]string, len(failures)), make([][]string, len(failures))
	totals, copies := map[string]int{}, map[string]int{}
	for i, f := range failures {
		messages[i], kinds[i] = f.message(rows)
		if copies[messages[i]]++; copies[messages[i]] == 1 {
			for _, word := range kinds[i] {
				totals[word]++
			}
		}
	}
	commonness, earlier, seen := map[int]float64{}, map[string]int{}, map[string]int{}
	for i, f := range failures {
		nth, total := len(failures), len(failures)
		for _, word := range kinds[i] {
			nth, total = min(nth, earlier[word]), min(total, totals[word])
			earlier[word] += count(seen[messages[i]] == 0)
		}
		failures[i].copies = seen[messages[i]]
		seen[messages[i]]++
		commonness[f.start] = float64(max(nth+1, seen[messages[i]])) * math.Sqrt(float64(max(total, min(copies[messages[i]], 9))))
	}
	return commonness
}

// message returns a failure's core without its numbers and its file, and those words of it that are not in quotes.
func (f failure) message(rows []row) (message string, plainWords []string) {
	var key strings.Builder
	for _, i := range f.core {
		for word := range strings.FieldsSeq(string(rows[i].text[:min(len(rows[i].text), longLine)])) {
			if strings.ContainsAny(word, "0123456789/") {
				continue
			}
			if key.WriteString(word); !strings.ContainsAny(word, "'`‘’»«") {
				plainWords = append(plainWords, word)
			}
		}
	}
	slices.Sort(plainWords)
	return key.String(), slices.Compact(plainWords)
}

func (f failure) words(rows []row) map[string]bool {
	words := map[string]bool{}
	for _, i := range f.core {
		text := rows[i].text[:min(len(rows[i].text), pageSize)]
		for from, to := range wordsOf(text) {
			word := strings.ToLower(string(text[from:to]))
			isCount := !f.explained && isDigit(word[0]) // a duration, or a test's number
			if (len(word) > 2 || isDigit(word[0])) && !isCount && word[0] < 0xe2 && !isOneOf(word, "fail failed failure error not test tests") {
				words[word] = true
			}
		}
	}
	return words
}

// isListedAgain reports whether another failure says all that the ith does. One with no reason need only be mostly covered.
func isListedAgain(rows []row, failures []failure, words []map[string]bool, i int) bool {
	allowed := 0
	if f := failures[i]; !f.explained || len(f.core) == 1 && rows[f.start].cues.any(named) {
		allowed = len(words[i]) / 4
	}
	for j, other := range words {
		if j == i || len(other) < len(words[i]) || len(other) == len(words[i]) && j > i || !failures[j].explained {
			continue
		}
		// A runner lists a failure again in another form, or in the very same words.
		a, b := rows[failures[i].start].text, rows[failures[j].start].text
		if len(other) == len(words[i]) && !bytes.Equal(a, b) {
			continue
		}
		missing := 0
		for word := range words[i] {
			if missing += count(!other[word]); missing > allowed {
				break
			}
		}
		if missing <= allowed {
			return true
		}
	}
	return len(words[i]) == 0
}

// withoutRepeats returns the spans of a long row that its failure does not say twice. Of two long values, that leaves the difference.
func withoutRepeats(rows []row, f failure, r *row) (spans []span) {
	const context, shortestCut = 20, 60
	seen := map[string]int{}
	for _, i := range f.core {
		for from, to := range wordsOf(rows[i].text) {
			seen[string(rows[i].text[from:to])]++
		}
	}
	kept, repeatsFrom := 0, 0
	cutBefore := func(at, margin int) {
		if from, to := repeatsFrom+context, at-margin; to-from >= shortestCut {
			spans, kept = append(spans, r.span(kept, from)), to
		}
	}
	for from, to := range wordsOf(r.text) {
		if seen[string(r.text[from:to])] == 1 {
			cutBefore(from, context)
			repeatsFrom = to
		}
	}
	if repeatsFrom == 0 { // nothing in it is new, so there is nothing to focus on
		return nil
	}
	cutBefore(len(r.text), 0)
	return append(spans, r.span(kept, len(r.text)))
}
