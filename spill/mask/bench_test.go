package mask

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

func benchmarkEnviron() []string {
	return []string{"HOME=/home/ann", "API_TOKEN=" + madeUp(base62, 32), "DB_PASSWORD=" + strings.Repeat("z", 200) + "1"}
}

// buildLog returns the file that MASK_BENCH_LOG names, or else a made-up log.
func buildLog(b *testing.B) []byte {
	b.Helper()
	if path := os.Getenv("MASK_BENCH_LOG"); path != "" {
		text, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		return text
	}
	var text []byte
	for i := range 20_000 {
		text = fmt.Appendf(text, "2024-01-02T03:04:05Z [INFO] Compiling src/pkg%d/main.c with -O2 -Wall\n\x1b[32mok\x1b[0m  example.com/pkg%[1]d\t0.%[1]ds\n", i)
		if i%8 == 0 {
			text = fmt.Appendf(text, "Downloading https://example.com/lib/%d.jar\n", i)
		}
	}
	return text
}

func benchmarkWriter(b *testing.B, w io.Writer, text []byte) {
	b.Helper()
	b.SetBytes(int64(len(text)))
	buffer := make([]byte, blockSize)
	for b.Loop() {
		// The struct hides WriteTo, so that text comes through buffer as from a pipe.
		if _, err := io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{bytes.NewReader(text)}, buffer); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkLog(b *testing.B) {
	text := buildLog(b)
	b.Run("copy", func(b *testing.B) { benchmarkWriter(b, io.Discard, text) })
	b.Run("mask", func(b *testing.B) {
		benchmarkWriter(b, NewWriter(io.Discard, inEnviron(benchmarkEnviron()), All), text)
	})
}

// The rate must not fall as the size grows.
func BenchmarkHostile(b *testing.B) {
	begin := armour("BEGIN", "PRIVATE"+" KEY")
	for _, kind := range []struct{ name, unit string }{
		{"one line", "x"},
		{"prefixes", "ghp_sk-AKIAeyJxoxb-://npm_"},
		{"JWT prefixes", "eyJ-"},
		{"URLs", "://a:b"},
		{"headers", "Authorization: "},
		{"parameters", "Authorization: Digest a=b,"},
		{"key headers", begin + "\n"},
		{"broken keys", begin + "\n" + strings.Repeat("A", 64) + "\n" + strings.Repeat(".", 100)},
		{"near value", "z"},
		{"tokens", example{text: token("ghp_", 36)}.input() + " "},
	} {
		for _, mib := range []int{1, 8} {
			b.Run(fmt.Sprintf("%s/%dMiB", kind.name, mib), func(b *testing.B) {
				benchmarkWriter(b, NewWriter(io.Discard, inEnviron(benchmarkEnviron()), All), bytes.Repeat([]byte(kind.unit), mib<<20/len(kind.unit)))
			})
		}
	}
}

func BenchmarkString(b *testing.B) {
	environ := benchmarkEnviron()
	for b.Loop() {
		String("go test ./...", inEnviron(environ), All)
	}
}
