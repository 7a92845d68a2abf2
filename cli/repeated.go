package cli

import (
	"flag"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"
)

// refuseRepeatedFlags fails if a flag that takes one value was given twice.
// urfave/cli keeps the last and cannot tell of the others, so this parses the command's arguments again.
func refuseRepeatedFlags(c *cli.Context) error {
	set := flag.NewFlagSet(c.Command.Name, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	given := map[cli.Flag]int{}
	for _, f := range c.Command.Flags {
		define := set.Func
		if _, isBool := f.(*cli.BoolFlag); isBool {
			define = set.BoolFunc
		}
		for _, name := range f.Names() {
			define(name, "", func(string) error { given[f]++; return nil })
		}
	}
	parent := c.Lineage()[1] // its arguments are this command's name and all that follows
	if err := set.Parse(parent.Args().Tail()); err != nil {
		return usageError(c, err, false)
	}
	for _, f := range c.Command.Flags {
		if text, takesOne := f.(*cli.StringFlag); takesOne && given[f] > 1 {
			return usageError(c, fmt.Errorf("--%s is given more than once, and takes one value", text.Name), false)
		}
	}
	return nil
}
