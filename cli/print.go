package cli

import (
	"fmt"
	"iter"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"spillway/daemon/api"
)

// printable spells out each character that could move a terminal's cursor, or reorder its line. In JSON it is the same text still.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		switch {
		case r == '\n':
			safe.WriteString(`\n`)
		case r == '\t':
			safe.WriteString(`\t`)
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// note tells the user something, on one line of standard error.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "spillway:", printable(strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "; ")))
}

func printJSON(v any) error {
	pieces, err := api.EncodeInPieces(v, false)
	if err != nil {
		return err
	}
	for piece := range pieces {
		text, isLast := strings.CutSuffix(string(piece), "\n")
		if text = printable(text); isLast {
			text += "\n"
		}
		if _, err := os.Stdout.WriteString(text); err != nil {
			return err
		}
	}
	return nil
}

func printJSONLines(text string) error {
	for line := range strings.Lines(text) {
		if _, err := fmt.Println(printable(strings.TrimSuffix(line, "\n"))); err != nil {
			return err
		}
	}
	return nil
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
