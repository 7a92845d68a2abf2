package preview_test

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"spillway/spill/clean"
	"spillway/spill/preview"
)

const pointer = "/run/user/1000/spillway/fs/local/log/stdout_4k7qx2mh.txt"

var (
	bannerPattern = regexp.MustCompile(`(?m)^\.\.\.\[[\d,]+ chars / [\d,]+ lines truncated in preview\]\.\.\.\n` +
		`Full output saved to: .*\nUse read_file/grep on that path .*\n(notice.*\n|The output holds NUL.*\n|\[spillway: .*\n(  \d+ .* \(.*\)\n)*)*`)
	unsavedPattern = regexp.MustCompile(`^\.\.\.\[[\d,]+ chars, showing first/last portions\]\.\.\.\n(notice.*\n)*$`)
	gapPattern     = regexp.MustCompile(`^\[lines (\d+)-(\d+) omitted\]$`)
	repeatPattern  = regexp.MustCompile(`^\[the line above repeats (\d+) more times\]$`)
	binaryPattern  = regexp.MustCompile(`^\[[\d,]+ bytes of binary data in lines (\d+)-(\d+)\]$`)
	cutPattern     = regexp.MustCompile(`\.\.\.\[line (\d+) cut\]\.\.\.`)
)

func render(output string, budget int, o preview.Options) string {
	b := preview.New(budget)
	_, _ = b.Write([]byte(output))
	return b.Render(o)
}

// check holds a preview to every promise that does not depend on what the output means.
func check(got, output string, budget int, o preview.Options) error {
	if !utf8.ValidString(got) {
		return fmt.Errorf("invalid UTF-8: %q", got)
	}
	bare := bannerPattern.FindString(got) == got || unsavedPattern.MatchString(got)
	if len(got) > budget && !bare {
		return fmt.Errorf("%d bytes for a budget of %d", len(got), budget)
	}
	const roomForAMarker = 80
	if o.Pointer == "" || bare && budget < len(got)+roomForAMarker {
		return nil
	}
	at := bannerPattern.FindStringIndex(got)
	if at != nil && (strings.Contains(got, "JSON is shown as") || strings.Contains(output, `{"`) && budget < 1500) {
		return nil // the lines are not the file's
	}
	if at == nil {
		return fmt.Errorf("no pointer in %q", got)
	}
	before, after := got[:at[0]], got[at[1]:]
	// A line that the pointer splits is read as the two parts that it shows.
	if mark := cutPattern.FindString(lastLine(before)); mark != "" && strings.HasSuffix(before, mark+"\n") {
		after = mark + "\x00" + after
	}
	seen := output[:min(o.OmitHead, len(output))]
	r := reader{framed: map[int]bool{}, lines: splitLines(output[len(seen):]), first: int(o.SkippedLines) + strings.Count(seen, "\n") + 1}
	r.next = r.first
	return r.read(slices.Concat(splitLines(before), splitLines(after)))
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func lastLine(text string) string {
	text = strings.TrimSuffix(text, "\n")
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// reader follows a preview through the saved file, as someone with sed -n would.
type reader struct {
	lines       []string
	first, next int
	framed      map[int]bool
}

func (r *reader) read(shown []string) error {
	for _, text := range shown {
		// The line after the pointer may be the rest of a cut line, or a new one.
		if mark, rest, afterPointer := strings.Cut(text, "\x00"); afterPointer {
			if attempt := *r; attempt.line(rest) == nil {
				text = rest
			} else {
				text = mark + rest
			}
		}
		if err := r.line(text); err != nil {
			return fmt.Errorf("at line %d, %.200q: %w", r.next, text, err)
		}
	}
	if want := r.first + len(r.lines); r.next != want {
		return fmt.Errorf("the preview accounts for lines before %d, want before %d", r.next, want)
	}
	return nil
}

func (r *reader) line(text string) error {
	if m := gapPattern.FindStringSubmatch(text); m != nil {
		return r.skip(number(m[1]), number(m[2]), 0)
	}
	if m := binaryPattern.FindStringSubmatch(text); m != nil {
		return r.skip(number(m[1]), number(m[2]), 1)
	}
	if m := repeatPattern.FindStringSubmatch(text); m != nil {
		for range number(m[1]) {
			if i := r.next - r.first; i >= len(r.lines) || r.lines[i] != r.lines[i-1] {
				return fmt.Errorf("line %d is no repeat", r.next)
			}
			r.next++
		}
		return nil
	}
	if m := cutPattern.FindStringSubmatch(text); m != nil {
		return r.cutLine(number(m[1]), cutPattern.Split(text, -1))
	}
	if r.isFrame(text) {
		return nil
	}
	if r.next++; !sameText(text, r.cleaned(r.next-1)) {
		// The last frame of a progress bar may follow a part of the same line.
		if r.next--; r.next == r.first || !sameText(text, r.cleaned(r.next-1)) {
			return fmt.Errorf("want %.200q", r.cleaned(r.next))
		}
	}
	return nil
}

// skip passes over lines first..last, of which overlap may have been met already.
func (r *reader) skip(first, last, overlap int) error {
	if first > r.next || first < r.next-overlap || last < first {
		return fmt.Errorf("lines %d-%d do not start here", first, last)
	}
	r.next = last + 1
	return nil
}

func (r *reader) cutLine(n int, parts []string) error {
	if err := r.skip(n, n, 1); err != nil {
		return err
	}
	raw := r.lines[n-r.first]
	if strings.ContainsAny(raw, "\r\b\x1b") {
		return nil // a part of such a line need not be a part of what it leaves on the screen
	}
	whole := r.cleaned(n)
	for _, part := range parts {
		if !strings.Contains(whole, strings.Trim(part, "\uFFFD")) {
			return fmt.Errorf("%.200q is not in the line", part)
		}
	}
	return nil
}

// isFrame accepts a part of this line or the last, where carriage returns would hide a failure.
func (r *reader) isFrame(text string) bool {
	for _, n := range []int{r.next - 1, r.next} {
		if i := n - r.first; 0 <= i && i < len(r.lines) && r.hasFrames(i) && strings.Contains(r.lines[i], text+"\r") {
			r.next = n + 1
			return true
		}
	}
	return false
}

func (r *reader) hasFrames(i int) bool {
	if _, known := r.framed[i]; !known {
		r.framed[i] = preview.Frames([]byte(r.lines[i])) != nil
	}
	return r.framed[i]
}

func (r *reader) cleaned(n int) string {
	if n-r.first >= len(r.lines) {
		return "(past the end)"
	}
	return string(clean.Line(nil, []byte(r.lines[n-r.first])))
}

func sameText(shown, want string) bool {
	return shown == want || shown == string(bytes.TrimRight([]byte(want), " "))
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
