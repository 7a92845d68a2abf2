package cli

import (
	"strings"

	"github.com/urfave/cli/v2"
	"github.com/xrash/smetrics"
)

// nearestCommand returns the whole name of the subcommand that a mistyped word most likely means, or "" if none is near.
func nearestCommand(parent *cli.Command, word string) (nearest string) {
	// A swap of two letters then costs 2, as does one wrong letter.
	const insert, remove, replace, farthest = 1, 1, 2, 2
	best := farthest + 1
	for _, command := range parent.VisibleCommands() {
		distance := smetrics.WagnerFischer(strings.ToLower(word), command.Name, insert, remove, replace)
		if len(word) > 2 && strings.HasPrefix(command.Name, word) {
			distance = 1
		}
		if distance < best {
			best, nearest = distance, parent.HelpName+" "+command.Name
		}
	}
	return nearest
}
