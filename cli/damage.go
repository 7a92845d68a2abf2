package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"spillway/daemon/api"
)

// damagedLogLines names each project's damaged logs, up to most of them.
func damagedLogLines(s api.Status, most int) (lines []string) {
	for _, project := range slices.Sorted(maps.Keys(s.DamagedLogs)) {
		ids := s.DamagedLogs[project]
		line := fmt.Sprintf("damaged logs in project %s: %s", project, strings.Join(ids[:min(len(ids), most)], ", "))
		if len(ids) > most {
			line += fmt.Sprintf(", and %d more that `spillway status --json` lists", len(ids)-most)
		}
		lines = append(lines, line)
	}
	return lines
}
