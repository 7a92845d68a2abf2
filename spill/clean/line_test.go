package clean_test

import (
	"bytes"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"spillway/spill/clean"
)

func cases() map[string]struct{ raw, want string } {
	return map[string]struct{ raw, want string }{
		"plain text":           {"\tif x {  // é😀 ~ ", "\tif x {  // é😀 ~ "},
		"CRLF":                 {"text\r", "text"},
		"CRLF twice converted": {"text\r\r", "text"},
		"colours":              {"\x1b[01;31m\x1b[Kerror:\x1b[m\x1b[K x", "error: x"},
		"cursor and charset":   {"\x1b[?25l\x1b(B\x1b7a\x1b8", "a"},
		"hyperlink":            {"\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\", "link"},
		"window title":         {"\x1b]0;title\atext", "text"},
		"unended title":        {"\x1b]error: x", "error: x"},
		"cut sequence":         {"a\x1b[3", "a"},
		"stray escape":         {"a\x1bé\x1b", "aé"},
		"redraw":               {"\r10%\r100%\rdone", "done"},
		"redraw, then a reset": {"1\r2\r\x1b[0m", "2"},
		"redraw by column":     {"long frame\x1b[1Gshort", "short"},
		"erased line":          {"working\r\x1b[K", ""},
		"erased whole line":    {"working\x1b[2K\x1b[Gdone", "done"},
		"spinner":              {"wait |\b/\bé\bok", "wait ok"},
		"overstrike":           {"N\bNA\bA_\bM", "NAM"},
		"trailing backspaces":  {"\bFAIL\b\b\b\b\b", "FAIL"},
		"NUL":                  {"a\x00b", "a␀b"},
		"other controls":       {"a\a\x01\x0c\x7f\u009bb", "ab"},
		"invalid UTF-8":        {"ok\xff\xfe é\xe2\x80", "ok\uFFFD é\uFFFD"},
	}
}

func TestLine(t *testing.T) {
	for name, c := range cases() {
		if got := string(clean.Line([]byte("kept:"), []byte(c.raw))); got != "kept:"+c.want {
			t.Errorf("%s: Line(%q) = %q, want %q", name, c.raw, got, "kept:"+c.want)
		}
	}
}

func TestPiecesCutBeforeWhatIsUnfinishedCleanAsTheWholeDoes(t *testing.T) {
	line := []byte("a\x1b[38;5;196mé😀\x1b(B\x1b]0;title\a\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\\x1b[m.")
	for at := range len(line) + 1 {
		cut := at - clean.Unfinished(line[:at])
		if got := string(clean.Line(clean.Line(nil, line[:cut]), line[cut:])); got != "aé😀link." || at == len(line) && cut != at {
			t.Errorf("cut at %d for %d, it is %q", cut, at, got)
		}
	}
}

func TestEveryByteAtEveryOffset(t *testing.T) {
	for c := range 256 {
		for at := range 17 {
			line := bytes.Repeat([]byte{'~'}, 17)
			line[at] = byte(c)
			if same, want := bytes.Equal(clean.Line(nil, line), line), c == '\t' || ' ' <= c && c <= '~'; same != want {
				t.Fatalf("Line(%q) unchanged = %v", line, same)
			}
		}
	}
}

func isHidden(r rune) bool { return r != '\t' && unicode.IsControl(r) }

func FuzzLine(f *testing.F) {
	for _, c := range cases() {
		f.Add([]byte(c.raw))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		got := clean.Line(nil, raw)
		if !utf8.Valid(got) || bytes.ContainsFunc(got, isHidden) {
			t.Fatalf("Line(%q) = %q", raw, got)
		}
		if again := clean.Line(nil, got); !bytes.Equal(again, got) {
			t.Fatalf("cleaning %q again gave %q", got, again)
		}
		if utf8.Valid(raw) && !bytes.ContainsFunc(raw, isHidden) && !bytes.Equal(got, raw) {
			t.Fatalf("plain %q became %q", raw, got)
		}
	})
}

// BenchmarkLine's baseline is the standard library's repair of UTF-8 alone.
func BenchmarkLine(b *testing.B) {
	for name, unit := range map[string]string{"plain": "some text ", "colours": "\x1b[31mab\x1b[0m", "redraws": "\r12.5%"} {
		b.Run(name, func(b *testing.B) {
			line, dst := []byte(strings.Repeat(unit, 10)), []byte(nil)
			b.SetBytes(int64(len(line)))
			for b.Loop() {
				dst = clean.Line(dst[:0], line)
			}
			start := time.Now()
			for range b.N {
				dst = bytes.ToValidUTF8(line, dst[:0])
			}
			b.ReportMetric(float64(b.Elapsed())/float64(time.Since(start)), "x-ToValidUTF8")
		})
	}
}
