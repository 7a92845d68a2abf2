package mask

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
)

// maskInWrites masks input in writes of the sizes that size gives.
func maskInWrites(t testing.TB, input string, environ []string, size func() int) (string, int) {
	t.Helper()
	var out bytes.Buffer
	m := NewWriter(&out, inEnviron(environ), All)
	for sent := 0; sent < len(input); {
		piece := input[sent:min(len(input), sent+size())]
		p := []byte(piece)
		if n, err := m.Write(p); n != len(p) || err != nil || string(p) != piece {
			t.Fatalf("Write(%q) = %d, %v, and left %q", piece, n, err, p)
		}
		clear(p)
		if sent += len(p); sent-out.Len() > lookAhead {
			t.Fatalf("%d bytes held back", sent-out.Len())
		}
	}
	if err := m.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String(), m.Count()
}

func always(n int) func() int { return func() int { return n } }

func TestExamples(t *testing.T) {
	for _, e := range allExamples() {
		t.Run(e.name, func(t *testing.T) {
			input, want := e.input(), e.want()
			if got := String(input, inEnviron(e.environ), All); got != want {
				t.Fatalf("String:\n got %.1500q\nwant %.1500q", got, want)
			}
			for _, size := range []int{1 + len(input)/2000, 7 + len(input)/100, len(input)} {
				if got, count := maskInWrites(t, input, e.environ, always(size)); got != want || count != e.count {
					t.Fatalf("in writes of %d:\n got %d in %.1500q\nwant %d in %.1500q", size, count, got, e.count, want)
				}
			}
		})
	}
}

// The sieve tests every second position, sixteen bytes at a time.
func TestEveryAlignment(t *testing.T) {
	for _, e := range allExamples() {
		if len(e.text) > 200 {
			continue
		}
		var all example
		for n := range 34 {
			all.text += "\n" + strings.Repeat(".", n) + "\n" + e.text + strings.Repeat("\n", 2*maxIdleLines+n%2)
		}
		if got := String(all.input(), inEnviron(e.environ), All); got != all.want() {
			t.Errorf("%s: %q depends on where it stands", e.name, e.text)
		}
	}
}

// checkSplits holds masking to its promises, which are for any input.
func checkSplits(t *testing.T, input string, environ []string, random *rand.Rand) {
	t.Helper()
	whole, count := maskInWrites(t, input, environ, always(len(input)))
	if len(whole) != len(input) || (count == 0 && whole != input) {
		t.Fatalf("%q became %q, with %d masks", input, whole, count)
	}
	for i := range len(input) {
		if whole[i] != input[i] && (whole[i] != '*' || input[i] == '\n' || input[i] == '\r') {
			t.Fatalf("%q became %q", input, whole)
		}
	}
	for _, most := range []int{1 + len(input)/2000, 40, 5000} {
		split, splitCount := maskInWrites(t, input, environ, func() int { return 1 + random.IntN(most) })
		if split != whole || splitCount != count {
			t.Fatalf("%q with %q:\nwhole %d in %q\nsplit %d in %q", input, environ, count, whole, splitCount, split)
		}
	}
}

func TestSplitsDoNotMatter(t *testing.T) {
	examples := allExamples()
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		// Fragments run together make secrets that overlap, nest and break off.
		var input string
		var environ []string
		for range 1 + random.IntN(8) {
			e := examples[random.IntN(len(examples))]
			text := e.input()
			text = text[:min(len(text), 2000)]
			switch cut := random.IntN(len(text)); random.IntN(3) {
			case 0:
				text = text[:cut]
			case 1:
				text = text[cut:]
			}
			input, environ = input+text, append(environ, e.environ...)
		}
		checkSplits(t, input, environ, random)
	}
}

func FuzzWriter(f *testing.F) {
	for _, e := range allExamples() {
		if len(e.text) < 1500 {
			f.Add(e.input(), strings.Join(e.environ, "\x00"), uint64(0))
		}
	}
	f.Fuzz(func(t *testing.T, input, environ string, seed uint64) {
		checkSplits(t, input, strings.Split(environ, "\x00"), rand.New(rand.NewPCG(seed, 0)))
	})
}

func TestOrdinaryTextIsNotHeldBack(t *testing.T) {
	for _, text := range []string{
		"a whole line\n", "Password: ", "Continue? [y/N] ", "progress 42%\r", "tests", "Enter authorization: ",
		"GET https://example.com", "Listening on http://localhost:8080\n", "Authorization: none\n", "ghp_", "....",
		armour("BEGIN", "PRIVATE"+" KEY") + "\nnot a key after all\n",
	} {
		var out bytes.Buffer
		if _, err := NewWriter(&out, inEnviron([]string{"API_TOKEN=" + "Zq" + madeUp(base62, 20)}), All).Write([]byte(text)); err != nil || out.String() != text {
			t.Errorf("after Write(%q), passed on %q, %v", text, out.String(), err)
		}
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestLargeWriteTakesFewWritesAndLittleMemory(t *testing.T) {
	writes := 0
	m := NewWriter(writerFunc(func(p []byte) (int, error) { writes++; return len(p), nil }), inEnviron(nil), All)
	line := example{text: token("ghp_", 36) + "\n"}.input()
	const lines = 100_000
	if _, err := m.Write([]byte(strings.Repeat(line, lines))); err != nil {
		t.Fatal(err)
	}
	if most := lines*len(line)/blockSize + 1; writes > most || m.Count() != lines || cap(m.scanner.window) > 2*blockSize {
		t.Errorf("%d writes (at most %d), %d masks, a window of %d bytes", writes, most, m.Count(), cap(m.scanner.window))
	}
}

func TestWriteErrorSticks(t *testing.T) {
	full, writes := errors.New("disk full"), 0
	m := NewWriter(writerFunc(func([]byte) (int, error) { writes++; return 0, full }), inEnviron(nil), All)
	_, first := m.Write([]byte("one\n"))
	_, second := m.Write([]byte("two\n"))
	for _, err := range []error{first, second, m.Close()} {
		if !errors.Is(err, full) || writes != 1 {
			t.Errorf("got %v after %d writes", err, writes)
		}
	}
}

func TestNotice(t *testing.T) {
	for count, start := range map[int]string{1: "[1 secret masked", 123456789: "[123456789 secrets masked"} {
		if got := Notice(count); !strings.HasPrefix(got, start) || len(got) > 130 {
			t.Errorf("Notice(%d) = %q", count, got)
		}
	}
}
