// Spillway runs an agent's commands, keeps output that is too big for its
// context, stores its artifacts, and shows all of it as read-only files.
package main

import (
	"os"

	"spillway/cli"
)

func main() { os.Exit(cli.Main()) }
