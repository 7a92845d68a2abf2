package preview_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"spillway/spill/preview"
)

// randomOutput mixes the things that are hard to preview, in amounts that range
// from less than a page to more than a Builder keeps.
func randomOutput(rng *rand.Rand) string {
	var out strings.Builder
	for range rng.IntN(9) {
		n := 1 + rng.IntN(1<<rng.IntN(19))
		switch rng.IntN(11) {
		case 0:
			out.WriteString(seq(n / 4))
		case 1:
			out.WriteString(strings.Repeat([]string{"y\n", "\n", "waiting for the lock\n"}[rng.IntN(3)], n))
		case 2:
			out.WriteString(strings.Repeat([]string{"x", "😀", "é ", "word "}[rng.IntN(4)], n))
		case 3:
			out.WriteString(repeatf("\r\x1b[32m%d%%\x1b[0m", n/4))
		case 4:
			out.WriteString(repeatf("main.c:%d: error: no such thing\r\n", n/16))
		case 5:
			out.WriteString(randomBytes(rng, n))
		case 6:
			out.WriteString(repeatf("%d "+strings.Repeat("long ", rng.IntN(1500))+"\n", n/2000))
		case 7:
			out.WriteString(strings.Repeat("\x1b[0m", n))
		case 8:
			out.WriteString(" panic: caf\xe9\x00 \n\tat main.go:12          \n")
		default:
			out.WriteString("\n")
		}
	}
	return out.String()
}

func randomBytes(rng *rand.Rand, n int) string {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return string(data)
}

func randomOptions(rng *rand.Rand) preview.Options {
	o := preview.Options{Pointer: pointer}
	status := rng.IntN(3)
	o.Failed, o.Unknown = status == 1, status == 2
	if rng.IntN(5) == 0 {
		o.Pointer = ""
	}
	if rng.IntN(4) == 0 {
		o.Notices = []string{"notice: 2 secrets were masked"}
	}
	if rng.IntN(4) == 0 {
		o.SkippedLines = rng.Int64N(1e9)
	}
	if rng.IntN(4) == 0 {
		o.OmitHead = rng.IntN(1 << rng.IntN(21))
	}
	return o
}

// checkPromises writes output in random parts, rendering on the way, and compares
// the result with that of one write.
func checkPromises(t *testing.T, rng *rand.Rand, output string) {
	t.Helper()
	budget, o := 1+rng.IntN(1<<(8+rng.IntN(10))), randomOptions(rng)
	b := preview.New(budget)
	for rest := []byte(output); len(rest) > 0; {
		part := rest[:1+rng.IntN(min(len(rest), 1<<rng.IntN(17)))]
		if n, err := b.Write(part); n != len(part) || err != nil {
			t.Fatalf("Write of %d bytes = %d, %v", len(part), n, err)
		}
		clear(part)
		if rest = rest[len(part):]; rng.IntN(500) == 0 {
			b.Render(o)
		}
	}
	got := b.Render(o)
	if want := render(output, budget, o); got != want {
		t.Fatalf("split writes gave\n%.2000s\none write gave\n%.2000s", got, want)
	}
	if err := check(got, output, budget, o); err != nil {
		t.Fatalf("budget %d, %+v: %v", budget, o, err)
	}
}

func TestPromisesHoldOnRandomOutput(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			checkPromises(t, rng, randomOutput(rng))
		})
	}
}

func FuzzGeneratedOutput(f *testing.F) {
	f.Add(uint64(0))
	f.Fuzz(func(t *testing.T, seed uint64) {
		rng := rand.New(rand.NewPCG(seed, 1))
		checkPromises(t, rng, randomOutput(rng))
	})
}

// likeOurs matches output that the checker could not tell from a preview's own lines.
var likeOurs = regexp.MustCompile(`notice|omitted|repeats|binary|cut|truncated|NUL`)

func FuzzBytes(f *testing.F) {
	f.Add("ok\n", "--- FAIL: x\n\tat a.go:1\n", uint16(900), uint64(1))
	f.Add("\r\x1b[31m😀", "error: \xff\x00\n", uint16(5000), uint64(2))
	f.Fuzz(func(t *testing.T, noise, middle string, copies uint16, seed uint64) {
		around := strings.Repeat(noise, min(int(copies), 1<<20/(len(noise)+1)))
		if likeOurs.MatchString(noise + noise + middle + noise) {
			t.Skip()
		}
		checkPromises(t, rand.New(rand.NewPCG(seed, 2)), around+middle+around)
	})
}

func seq(n int) string { return repeatf("%d\n", n) }

// repeatf joins format as filled in with each of 1..n.
func repeatf(format string, n int) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, format, i+1)
	}
	return out.String()
}
