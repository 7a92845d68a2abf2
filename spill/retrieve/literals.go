package retrieve

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// mostSpellings bounds the texts into which one sequence, such as colou?r[sz], is spelled out.
	mostSpellings = 16
	// mostLiterals bounds those of a whole pattern.
	mostLiterals = 256
	// longestLiteral is in bytes. More would rule out no more lines, and joining takes the square of the length.
	longestLiteral = 64
	// largestPattern is in nodes and characters, with repeats spelled out. A larger one is run on every line.
	largestPattern = 50_000
)

// literals is what is known of a pattern's matches without running it.
type literals struct {
	// Every match holds one of texts. It is nil if nothing is known.
	texts []string
	// anyCase is set if the ASCII letters in texts may be in either case. They are then given in lower case.
	anyCase bool
	// asserts is set if a match may depend on the text around it, as with ^ or \b.
	asserts bool
}

func literalsOf(pattern *regexp.Regexp) (l literals) {
	tree, err := syntax.Parse(pattern.String(), syntax.Perl)
	if err != nil {
		return literals{asserts: true}
	}
	tree = tree.Simplify()
	if sizeOf(tree) > largestPattern {
		return literals{asserts: true}
	}
	l.noteFlags(tree)
	if l.texts = l.required(tree).texts; slices.Contains(l.texts, "") {
		l.texts = nil
	}
	return l
}

func sizeOf(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += sizeOf(sub)
	}
	return size
}

func (l *literals) noteFlags(tree *syntax.Regexp) {
	l.anyCase = l.anyCase || tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase != 0
	l.asserts = l.asserts || isAssertion(tree.Op)
	for _, sub := range tree.Sub {
		l.noteFlags(sub)
	}
}

func isAssertion(op syntax.Op) bool {
	return slices.Contains([]syntax.Op{syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText, syntax.OpWordBoundary, syntax.OpNoWordBoundary}, op)
}

// choice is texts of which a match holds one, or none if nothing is known. If whole is set, each match is one of them.
type choice struct {
	texts []string
	whole bool
}

// betterThan prefers the choice whose shortest text is longer, and then the one with fewer.
func (c choice) betterThan(other choice) bool {
	const longEnough = 8
	worth := func(c choice) int {
		if c.texts == nil {
			return 0
		}
		shortest := longEnough
		for _, text := range c.texts {
			shortest = min(shortest, len(text))
		}
		return shortest*2*mostLiterals - len(c.texts)
	}
	return worth(c) > worth(other)
}

func (l *literals) required(tree *syntax.Regexp) choice {
	var parts []choice
	for _, sub := range tree.Sub {
		parts = append(parts, l.required(sub))
	}
	empty := choice{[]string{""}, true}
	switch op := tree.Op; {
	case op == syntax.OpEmptyMatch || isAssertion(op):
		return empty
	case op == syntax.OpLiteral:
		for _, r := range tree.Rune {
			parts = append(parts, l.oneOf(spellings(r, tree.Flags&syntax.FoldCase != 0)))
		}
		return sequence(parts)
	case op == syntax.OpCharClass:
		return l.oneOf(members(tree.Rune))
	case op == syntax.OpConcat || op == syntax.OpCapture:
		return sequence(parts)
	case op == syntax.OpAlternate:
		return either(parts)
	case op == syntax.OpQuest:
		return either(append(parts, empty))
	case op == syntax.OpPlus:
		return choice{texts: parts[0].texts}
	}
	return choice{}
}

// spellings leaves an ASCII letter's other cases to the finder.
func spellings(r rune, anyCase bool) []rune {
	all := []rune{r}
	for other := unicode.SimpleFold(r); anyCase && r >= utf8.RuneSelf && other != r; other = unicode.SimpleFold(other) {
		all = append(all, other)
	}
	return all
}

// members returns those of a class, which is pairs of bounds, or nil if they are many.
func members(bounds []rune) (all []rune) {
	for pair := range slices.Chunk(bounds, 2) {
		for r := pair[0]; r <= pair[1]; r++ {
			if all = append(all, r); len(all) > mostSpellings {
				return nil
			}
		}
	}
	return all
}

func (l *literals) oneOf(runes []rune) choice {
	var parts []choice
	for _, r := range runes {
		if r == utf8.RuneError || r == '␀' || !utf8.ValidRune(r) { // cleaning writes these in place of other bytes
			return choice{}
		}
		text := string(r)
		if l.anyCase && r < utf8.RuneSelf {
			text = strings.ToLower(text)
		}
		parts = append(parts, choice{[]string{text}, true})
	}
	return either(parts)
}

func either(parts []choice) choice {
	all := choice{whole: len(parts) > 0}
	for _, part := range parts {
		if all.texts, all.whole = append(all.texts, part.texts...), all.whole && part.whole; part.texts == nil || len(all.texts) > mostLiterals {
			return choice{}
		}
	}
	slices.Sort(all.texts)
	all.texts = slices.Compact(all.texts)
	return all
}

// sequence joins each run of parts that are known whole, and returns the best of the runs and the other parts.
func sequence(parts []choice) (best choice) {
	run, unbroken := choice{[]string{""}, true}, true
	for _, part := range parts {
		if part.whole && worthJoining(run.texts, part.texts) {
			run.texts = joinEach(run.texts, part.texts)
			continue
		}
		for _, known := range []choice{run, part} {
			if known.betterThan(best) {
				best = known
			}
		}
		if run, unbroken = part, false; !part.whole {
			run = choice{[]string{""}, true}
		}
	}
	if unbroken || run.betterThan(best) {
		best = run
	}
	return choice{best.texts, unbroken}
}

// worthJoining reports whether joinEach would give few enough texts, and short enough ones.
func worthJoining(starts, ends []string) bool {
	longest := func(texts []string) (size int) {
		for _, text := range texts {
			size = max(size, len(text))
		}
		return size
	}
	few := len(starts)*len(ends) <= mostSpellings || len(starts) == 1 || len(ends) == 1
	return few && longest(starts)+longest(ends) <= longestLiteral
}

func joinEach(starts, ends []string) (joined []string) {
	for _, start := range starts {
		for _, end := range ends {
			joined = append(joined, start+end)
		}
	}
	return joined
}
