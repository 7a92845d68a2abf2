package cli

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"spillway/spill"
)

func jsonFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "print JSON"} }

const budgetVariable = "SPILLWAY_MAX_OUTPUT_SIZE"

func budgetFlag() cli.Flag {
	return &cli.StringFlag{Name: "max-output-size", EnvVars: []string{budgetVariable}, Usage: "show at most `SIZE` of each stream (default: 10000)"}
}

// size reads a flag such as 4000, 10MB or 1GiB. An absent one is 0.
func size(c *cli.Context, flag string) (int64, error) {
	text := strings.TrimSpace(c.String(flag))
	if text == "" {
		return 0, nil
	}
	if strings.HasPrefix(text, "-") {
		return 0, fmt.Errorf("--%s cannot be negative (%s)", flag, text)
	}
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes > math.MaxInt64 {
		return 0, fmt.Errorf("--%s takes a size such as 4000, 10MB or 1GiB, not %q", flag, text)
	}
	return int64(bytes), nil
}

func budget(c *cli.Context) (int, error) {
	bytes, err := size(c, "max-output-size")
	if text := os.Getenv(budgetVariable); text != "" && text == c.String("max-output-size") && (err != nil || bytes > spill.MaxBudget) {
		return 0, fmt.Errorf("%s takes a size such as 4000 or 20KB, of at most 16MiB, not %q", budgetVariable, text)
	}
	return int(bytes), err
}

// duration reads a flag such as 30s, 1h30m or 7d. A bare number is seconds, and an absent flag is 0.
func duration(c *cli.Context, flag string) (time.Duration, error) {
	text := strings.TrimSpace(c.String(flag))
	if text == "" {
		return 0, nil
	}
	d, err := time.ParseDuration(text)
	number, inDays := strings.CutSuffix(text, "d")
	if n, bad := strconv.ParseFloat(number, 64); bad == nil && !math.IsNaN(n) {
		if inDays {
			n *= 24 * time.Hour.Seconds()
		}
		d, err = spill.Seconds(n), nil
	}
	switch {
	case err != nil:
		return 0, fmt.Errorf("--%s takes a duration such as 30s, 5m or 7d, not %q", flag, text)
	case d < 0:
		return 0, fmt.Errorf("--%s cannot be negative (%s)", flag, text)
	}
	return d, nil
}
