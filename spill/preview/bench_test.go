package preview_test

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"spillway/spill/preview"
)

// hardOutputs are about a mebibyte each.
func hardOutputs() map[string]string {
	const size = 1 << 20
	fill := func(text string) string { return strings.Repeat(text, size/len(text)+1) }
	rng := rand.New(rand.NewPCG(1, 1))
	var distinct strings.Builder
	for distinct.Len() < size {
		name := strings.Map(func(r rune) rune { return 'a' + r%26 }, "0123456789"[:1+rng.IntN(9)]+randomBytes(rng, 12))
		distinct.WriteString("main.c:7:5: error: '" + name + "' undeclared\n")
	}
	return map[string]string{
		"build log":       fill(repeatf("[%d/40] Compiling src/module/part.c with the usual flags\n", 40) + "error: cannot open it\n"),
		"same errors":     fill(repeatf("main.c:%d:5: error: 'total' undeclared\n", 1000)),
		"distinct errors": distinct.String(),
		"escapes":         fill("\x1b[31m\x1b[0m\x1b[2K\r"),
		"coloured errors": fill(repeatf("\x1b[31mFAIL\x1b[0m %d\n", 1000)),
		"yes":             fill("y\n"),
		"seq":             seq(size / 6),
		"tiny lines":      fill("a\n\n"),
		"one line":        fill("x"),
		"one word":        fill("error"),
		"binary":          randomBytes(rng, size),
	}
}

func eachHardOutput(b *testing.B, run func(b *testing.B, output []byte)) {
	b.Helper()
	outputs := hardOutputs()
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		b.Run(name, func(b *testing.B) { run(b, []byte(outputs[name])) })
	}
}

// BenchmarkWrite's baseline is the least that any preview must do: copy the
// bytes and count the lines.
func BenchmarkWrite(b *testing.B) {
	eachHardOutput(b, func(b *testing.B, output []byte) {
		builder := preview.New(10000)
		b.SetBytes(int64(len(output)))
		for b.Loop() {
			_, _ = builder.Write(output)
		}
		copied, start := make([]byte, len(output)), time.Now()
		for range b.N {
			bytes.Count(copied[:copy(copied, output)], []byte{'\n'})
		}
		b.ReportMetric(float64(b.Elapsed())/float64(time.Since(start)), "x-copy")
	})
}

func BenchmarkRenderFailure(b *testing.B) {
	eachHardOutput(b, func(b *testing.B, output []byte) {
		builder := preview.New(10000)
		_, _ = builder.Write(output)
		b.ReportAllocs()
		for b.Loop() {
			builder.Render(failed)
		}
	})
}
