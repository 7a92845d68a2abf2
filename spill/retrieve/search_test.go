package retrieve

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// plainSearch is the method whose answers a search must give: it cleans every line, and runs the pattern on it.
func plainSearch(t *testing.T, s *Search, log string, fromLine int64) (more bool) {
	t.Helper()
	r := s.newReport("id", nil, fromLine)
	r.lines.lineReader = newLineReader(strings.NewReader(log))
	if err := r.readThrough(math.MaxInt64); err != nil {
		t.Fatal(err)
	}
	return r.finish()
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// messyLog is a few words, with all that cleaning drops or changes strewn between their letters.
func messyLog(random *rand.Rand) string {
	var log strings.Builder
	messiness := 2 + random.IntN(40)
	for range random.IntN(200) {
		word := pick(random, "error: ", "Error", "fail", "FAIL: x", "panic", "ask", "a\u017f\u212a", "ок", "Ок", "é", "25°C", "12", " ", "\t", "ror", "m", "\n", "\n", "\r\n")
		for _, letter := range word {
			if log.WriteRune(letter); random.IntN(messiness) == 0 {
				log.WriteString(pick(random, "\x1b[31m", "\x1b[0m\x1b[1;4m", "\x1b[K", "\x1b[G", "\x1b[2K", "\x1b[", "\x1b[3", "\x1b[ ?", "\x1b", "\x1b(B", "\x1b]8;;x\a", "\x1b]0;",
					"\x1b\\", "\a", "\x7f", "\u0085", "\x00", "\xff", "\xc2", "x\b", "xy\b\b", "\b", "\r", "\n"))
			}
		}
		if random.IntN(3000) == 0 {
			log.WriteString(strings.Repeat("y", pieceSize-random.IntN(30)))
		}
	}
	return log.String()
}

func randomPattern(random *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(random, "error", "rror: ", "fail", "panic", "ask", "sk", "k", "ок", "é", "25°C", "[Ee]r", "[a-f]", `\d`, ".", "^", "$", `\b`, `\t`, "␀", `\x{FFFD}`, "m", "31m", "[^a]", "")
	}
	a, b := randomPattern(random, random.IntN(depth)), randomPattern(random, random.IntN(depth))
	return pick(random, a+b, a+b, a+"|"+b, "("+a+"|"+b+")", "(?i:"+a+")"+b, "(?i)"+a, a+".*"+b, "("+a+")?"+b, "("+a+")+"+b, a+"("+b+")*", "("+a+"){1,2}", a)
}

func checkSearch(t *testing.T, random *rand.Rand, pattern, log string) (matches int) {
	t.Helper()
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return 0
	}
	invert, count, named := random.IntN(5) == 0, random.IntN(4) == 0, random.IntN(2) == 0
	around, most, budget := random.IntN(2)*random.IntN(4), 1+random.IntN(60), 150+random.IntN(3000)
	block, fromLine := 1+random.IntN(100)*(1+len(log)/5000), int64(1+random.IntN(2)*random.IntN(20))
	if random.IntN(4) == 0 {
		block = 0
	}
	search := func() *Search {
		return &Search{Pattern: compiled, Invert: invert, Count: count, Named: named, Context: around, MaxMatches: most, Budget: budget, block: block}
	}
	plain, fast := search(), search()
	wantMore := plainSearch(t, plain, log, fromLine)
	var checksum uint32
	more, err := fast.Log(t.Context(), "id", section(log), fromLine, &checksum)
	if err != nil || more != wantMore || fast.Text() != plain.Text() || fast.Matches != plain.Matches {
		t.Fatalf("%+v from line %d of %.3000q\ngives %v, %q\nwant  %q", fast, fromLine, log, err, fast.Text(), plain.Text())
	}
	if want := crc32.Checksum([]byte(log), crc32.MakeTable(crc32.Castagnoli)); checksum != want {
		t.Fatalf("the checksum of %d bytes in blocks of %d is %x, want %x", len(log), block, checksum, want)
	}
	if skips, _ := fast.Skips(t.Context(), section(log)); skips && plain.Matches > 0 {
		t.Fatalf("%q skips %q", pattern, log)
	}
	return plain.Matches
}

func TestSearchAnswersAsThePlainMethodDoes(t *testing.T) {
	const trials = 4000
	random, answered := rand.New(rand.NewPCG(16, 1)), 0
	for range trials {
		answered += min(1, checkSearch(t, random, randomPattern(random, random.IntN(4)), messyLog(random)))
	}
	if answered < trials/3 {
		t.Errorf("only %d searches found anything", answered)
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("(?i)ask|error", "e\x1b[1mrr\x1b]0;x\aor\nerx\bror\na\u017f\u212a\nFAIL: error\rok\n", uint64(1))
	f.Fuzz(func(t *testing.T, pattern, log string, seed uint64) {
		checkSearch(t, rand.New(rand.NewPCG(seed, 1)), pattern, log)
	})
}

func TestFinderSparesThePatternMostLines(t *testing.T) {
	const log = "plain\n\x1b[32mgreen\x1b[0m e\x1b[0mr\nan er\x1b[1mror\r\nPanic\nfax\bil\nпривет\n"
	for pattern, want := range map[string][]string{
		"error":                 {"an er"},
		"(?i)error|fail|panic":  {"an er", "Panic", "fa"},
		`^\d*(gree|plai)n\b.*$`: {"plain", "\x1b[32m"},
		"(?i)ПРИВЕТ":            {"привет"},
	} {
		for _, sample := range []string{"", log} { // which makes it jump, and walk
			starts := newFinder(literalsOf(regexp.MustCompile(pattern)), []byte(sample)).candidates(nil, []byte(log))
			if !slices.EqualFunc(starts, want, func(start int, want string) bool { return strings.HasPrefix(log[start:], want) }) {
				t.Errorf("for %q the candidates start at %v, want %q", pattern, starts, want)
			}
		}
	}
}

func TestFinderLooksPastAControlThatStartsLikeTheWantedCharacter(t *testing.T) {
	if !newFinder(literalsOf(regexp.MustCompile("25°C")), nil).mayMatch([]byte("25\u0085°C")) {
		t.Error("the line is ruled out")
	}
}

func TestLiteralsOfALargePatternAreShort(t *testing.T) {
	long := strings.Repeat("0123456789", 100)
	for pattern, known := range map[string]bool{long: true, "(error|panic)" + long: true, "(" + long + "){100}": false} {
		texts := literalsOf(regexp.MustCompile(pattern)).texts
		if (texts != nil) != known || slices.ContainsFunc(texts, func(text string) bool { return len(text) > longestLiteral }) {
			t.Errorf("%.20s… has the literals %.80q", pattern, texts)
		}
	}
	if checkSearch(t, rand.New(rand.NewPCG(1, 1)), long, strings.Repeat(long[1:]+"\n"+long+"\n", 20)) == 0 {
		t.Error("a long literal selects nothing")
	}
}

// cancelledLog is endless, and ends its reader's context at the first read that is not for the sample.
type cancelledLog struct {
	line   string
	cancel func()
}

func (c cancelledLog) ReadAt(p []byte, _ int64) (int, error) {
	if len(p) > 1<<10 {
		c.cancel()
	}
	return copy(p, strings.Repeat(c.line, len(p))), nil
}

func TestSearchStopsWithItsContext(t *testing.T) {
	for _, line := range []string{"a\n", "one giant line "} {
		ctx, cancel := context.WithCancel(t.Context())
		s := &Search{Pattern: regexp.MustCompile(`\d{20}`), MaxMatches: 1, Budget: 1000}
		if _, err := s.Log(ctx, "id", io.NewSectionReader(cancelledLog{line, cancel}, 0, 1<<50), 1, new(uint32)); !errors.Is(err, context.Canceled) {
			t.Errorf("it ended with %v", err)
		}
	}
}

func TestTail(t *testing.T) {
	var many strings.Builder
	for n := range 9000 {
		fmt.Fprintln(&many, n+1)
	}
	for _, c := range []struct {
		log   string
		count int64
		want  string
	}{
		{"", 3, ""},
		{"\n", 3, "\n"},
		{"a\n\x1b[1mb\x1b[0m\nc", 2, "b\nc\n"},
		{"a\nb\n", 1, "b\n"},
		{strings.Repeat("x", 500) + "\xff\xffend", 1, "[before these: spillway log read id --bytes 0-498]\nx\uFFFD\uFFFDend"},
		{"a\nb\n", 9, "a\nb\n"},
		{many.String(), 8000, "[before these: spillway log read id --lines 1001-8998]\n8999\n9000\n"},
		{strings.Repeat("x", 70_000) + "\nend\n", 2, "[before these: spillway log read id --lines 1-1]\nend\n"},
		{"a\n" + strings.Repeat("é", 500) + "\n", 1, "[before these: spillway log read id --bytes 2-993]\néééé\n"},
	} {
		if got, _, err := Tail(section(c.log), Hints{LogID: "id"}, c.count, noticeRoom+10); got != c.want || err != nil {
			t.Errorf("the last %d of %.20q are %q, %v; want %q", c.count, c.log, got, err, c.want)
		}
	}
}
