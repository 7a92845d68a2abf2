package cli

import (
	"flag"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"
)

// refuseRepeatedFlags fails if a flag that takes one value was given twice.
func refuseRepeatedFlags(c *cli.Context) error {
	given, err := countFlags(c)
	if err != nil {
		return usageError(c, err, false)
	}
	for _, f := range c.Command.Flags {
		if text, takesOne := f.(*cli.StringFlag); takesOne && given[text.Name] > 1 {
			return usageError(c, fmt.Errorf("--%s is given more than once, and takes one value", text.Name), false)
		}
	}
	return nil
}

// countFlags tells how often each flag is on the command line. urfave/cli keeps only the
// last value, and cannot tell it from a variable's, so this parses the command's arguments again.
func countFlags(c *cli.Context) (map[string]int, error) {
	set := flag.NewFlagSet(c.Command.Name, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	given := map[string]int{}
	for _, f := range c.Command.Flags {
		define := set.Func
		if _, isBool := f.(*cli.BoolFlag); isBool {
			define = set.BoolFunc
		}
		for _, name := range f.Names() {
			define(name, "", func(string) error { given[f.Names()[0]]++; return nil })
		}
	}
	parent := c.Lineage()[1] // its arguments are this command's name and all that follows
	return given, set.Parse(parent.Args().Tail())
}
