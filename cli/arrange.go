package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// arrange puts a command line in the one order that urfave/cli parses: commands,
// flags, then operands. People also put flags first and last. It returns the name
// of the command that will run.
func arrange(app *cli.App, args []string) (arranged []string, leaf string) {
	if slices.Contains(args, "--generate-bash-completion") && !slices.Contains(args, "--") {
		return args, ""
	}
	command := &cli.Command{Subcommands: app.Commands}
	var names, flags, operands []string
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		arg := rest[0]
		switch sub := command.Command(arg); {
		case arg == "--":
			operands, rest = append(operands, rest[1:]...), rest[:1]
		case len(arg) > 1 && arg[0] == '-':
			if switches := splitSwitches(command.Flags, arg); switches != nil {
				flags = append(flags, switches...)
				continue
			}
			if len(arg) > 2 && findFlag(command.Flags, arg[1:2]) != nil && strings.Trim(arg[2:], "0123456789") == "" {
				arg = arg[:2] + "=" + arg[2:] // grep's -C2
			}
			name, _, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
			flag, known := findFlag(slices.Concat(command.Flags, app.Flags), name).(cli.DocGenerationFlag)
			if flags = append(flags, arg); known && flag.TakesValue() && !joined {
				if rest = rest[1:]; len(rest) == 0 { // leave the missing value for urfave/cli to report
					return slices.Concat(args[:1], names, flags), command.Name
				}
				flags = append(flags, rest[0])
			}
		case sub != nil && len(operands) == 0:
			command, names = sub, append(names, arg)
		case command.Name == "run": // the rest is the program's own
			operands, rest = rest, rest[:1]
		default:
			operands = append(operands, arg)
		}
	}
	if len(operands) > 0 && len(command.Subcommands) == 0 {
		flags = append(flags, "--")
	} else if len(operands) > 0 { // the command is unknown, and so would its flags be
		flags = nil
	}
	return slices.Concat(args[:1], names, flags, operands), command.Name
}

// splitSwitches turns grep's -ivc into three flags. It returns nil unless each letter is a switch.
func splitSwitches(flags []cli.Flag, arg string) (switches []string) {
	for _, letter := range arg[1:] {
		if _, isSwitch := findFlag(flags, string(letter)).(*cli.BoolFlag); !isSwitch {
			return nil
		}
		switches = append(switches, "-"+string(letter))
	}
	return switches
}

func findFlag(flags []cli.Flag, name string) cli.Flag {
	for _, flag := range flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}
