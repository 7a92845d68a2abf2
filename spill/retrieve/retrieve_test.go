package retrieve

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"spillway/spill/clean"
)

func section(text string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
}

func grep(t *testing.T, s *Search, log string, from int64) string {
	t.Helper()
	if _, err := s.Log(t.Context(), "id", section(log), from, nil); err != nil {
		t.Fatal(err)
	}
	return s.Text()
}

func TestGrepContextIsLaidOutAsGrepsIs(t *testing.T) {
	s := &Search{Pattern: regexp.MustCompile("x"), Context: 1, MaxMatches: 9, Budget: 1000}
	if got, want := grep(t, s, "x\nx\na\nb\nx\nc\nd\ne\nx", 1), "1:x\n2:x\n3-a\n4-b\n5:x\n6-c\n--\n8-e\n9:x\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestGrepOnAGiantLine(t *testing.T) {
	for at := pieceSize - 8; at < pieceSize+2; at++ {
		line := "<" + strings.Repeat("é", at/2)[:at&^1] + strings.Repeat("y", at%2) + "NEEDLE" + strings.Repeat("é", pieceSize) + ">\nnext"
		for pattern, matches := range map[string]int{"NEEDLE": 1, "^<": 1, ">$": 1, "^é": 0, "é$": 0, "^next": 1} {
			s := &Search{Pattern: regexp.MustCompile(pattern), MaxMatches: 9, Budget: 1000}
			got := grep(t, s, line, 1)
			if s.Matches != matches || len(got) > 1000 || strings.ContainsRune(got, utf8.RuneError) || pattern == "NEEDLE" && !strings.Contains(got, "NEEDLEé") {
				t.Fatalf("%s at %d: %q", pattern, at, got)
			}
		}
	}
}

func TestWatcherMatchesAcrossWritesAndColours(t *testing.T) {
	matched := make(chan struct{}, 1)
	w := NewWatcher(regexp.MustCompile("^ready on"), matched)
	for _, piece := range []string{"not ready on\nready\n on\n\x1b[3", "2mrea", "dy\x1b[0m o", "n"} {
		if len(matched) > 0 {
			t.Fatalf("matched before %q", piece)
		}
		fmt.Fprint(w, piece)
	}
	if len(matched) == 0 {
		t.Error("no match")
	}
}

// FuzzRetrieve follows the hints to the end. No answer may be too big, or lose or misnumber anything.
func FuzzRetrieve(f *testing.F) {
	f.Add("a\n\x1b[1mba\x1b[0m\r\n\xff\n\n", uint8(200), uint8(0))
	f.Add("aé😀", uint8(255), uint8(3))
	f.Fuzz(func(t *testing.T, unit string, repeats, extra uint8) {
		log, budget := strings.Repeat(unit, int(repeats)), 300+int(extra)
		within := func(text string) {
			if len(text) > budget || !utf8.ValidString(text) {
				t.Fatalf("%d bytes in a budget of %d: %q", len(text), budget, text)
			}
		}
		var read strings.Builder
		for rest := (&Range{Bytes: true, To: int64(len(log)) - 1}); rest != nil && log != ""; {
			text, next, err := Read(section(log), Hints{LogID: "id"}, *rest, budget)
			if within(text); err != nil {
				t.Fatal(err)
			}
			if next != nil {
				text = string([]rune(log[rest.From:next.From]))
			}
			read.WriteString(text)
			rest = next
		}
		if read.String() != string([]rune(log)) {
			t.Fatalf("read %q", read.String())
		}

		var want, got []int
		for i, line := range strings.Split(log, "\n") {
			if len(line) >= pieceSize {
				return
			} else if strings.Contains(string(clean.Line(nil, []byte(line))), "a") {
				want = append(want, i+1)
			}
		}
		for from := int64(1); from > 0; {
			s := &Search{Pattern: regexp.MustCompile("a"), Context: int(extra % 3), MaxMatches: 7, Budget: budget}
			text := grep(t, s, log, from)
			within(text)
			for _, match := range regexp.MustCompile(`(?m)^(\d+):`).FindAllStringSubmatch(text, -1) {
				line, _ := strconv.Atoi(match[1])
				got = append(got, line)
			}
			from, _ = strconv.ParseInt(strings.TrimPrefix(s.Next, "id:"), 10, 64)
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("matched lines %v, want %v", got, want)
		}
	})
}
