package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"
)

// steers reports whether a character could move a terminal's cursor, or reorder its line.
func steers(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// printable spells out whatever in a user's text is not plain to see.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if steers(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// printableJSON escapes the characters that JSON may leave bare and a terminal would obey.
func printableJSON(text []byte) (safe []byte) {
	for _, r := range string(text) {
		if r != '\n' && steers(r) && utf16.RuneLen(r) == 1 {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}

// note tells the user something, on one line of standard error.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "spillway:", printable(strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "; ")))
}

func printJSON(v any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := os.Stdout.Write(printableJSON(text.Bytes()))
	return err
}

// show prints a record as JSON if that was asked for, and otherwise a line of text.
func show(c *cli.Context, record any, format string, args ...any) error {
	if c.Bool("json") {
		return printJSON(record)
	}
	_, err := fmt.Println(printable(fmt.Sprintf(format, args...)))
	return err
}

func printRows(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printable(cell)
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// list prints items as a table or, with --json, as {key: [...]}.
func list[T any](c *cli.Context, key string, items []T, header string, row func(T) []string) error {
	if c.Bool("json") {
		return printJSON(map[string][]T{key: append([]T{}, items...)})
	}
	rows := [][]string{strings.Fields(header)}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return printRows(rows)
}

// collect gathers up to limit items, or all of them if it is 0.
func collect[T any](items iter.Seq2[T, error], limit int) (all []T, err error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		if all = append(all, item); len(all) == limit {
			break
		}
	}
	return all, nil
}

func bytesText(n int64) string { return humanize.IBytes(uint64(n)) }

func timeText(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Format(time.RFC3339)
}
