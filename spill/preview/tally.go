package preview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// noiseNotice counts the noise among the rows that were not chosen, which may be nil.
func noiseNotice(rows []row, chosen []bool) string {
	var counts [noiseKinds]int
	partial := false // some pages are gone
	for i := range rows {
		partial = partial || i > 0 && !rows[i].follows(&rows[i-1])
		if r := &rows[i]; (chosen == nil || !chosen[i]) && !r.seen {
			counts[r.noise] += int(r.last-r.first) + 1
		}
	}
	var parts []string
	for kind, names := range [noiseKinds][2]string{
		passedTest:  {"line of a passing test", "lines of passing tests"},
		warningLine: {"warning"}, noteLine: {"note"}, logLine: {"log line"}, loggedError: {"logged error"}, libraryFrame: {"library frame"},
	} {
		if names[0] != "" && counts[kind] > 0 {
			parts = append(parts, english.Plural(counts[kind], names[0], names[1]))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	if partial {
		parts[0] = "at least " + parts[0]
	}
	return "[spillway: left out " + strings.Join(parts, ", ") + "]\n"
}

// missedRoom is enough for any missedNotice.
const missedRoom = 130

// missedNotice says how many failures had no room, and where the first of them start.
func missedNotice(rows []row, missed []failure) string {
	if len(missed) == 0 {
		return ""
	}
	var lines []int64
	for _, f := range missed {
		lines = append(lines, rows[f.start].first)
	}
	slices.Sort(lines)
	text := fmt.Sprintf("[spillway: %s did not fit; see line", english.Plural(len(missed), "more failure", ""))
	separator := " "
	for _, line := range slices.Compact(lines) {
		next := fmt.Sprint(separator, line)
		if len(text)+len(next)+len(" and on]\n") > missedRoom {
			text += " and on"
			break
		}
		text, separator = text+next, ", "
	}
	return text + "]\n"
}
