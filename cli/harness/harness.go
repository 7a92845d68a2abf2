// Package harness puts Spillway in front of the shell tool of a harness: a program that runs an
// agent, such as Claude Code. It holds what all harnesses share, and each has a sub-package.
//
// Setup edits the harness's settings (see Plan), usually to name a launcher script. The
// harness then runs that launcher for each tool call, and the launcher runs us (see Call).
package harness

import "context"

// Harness is what setup needs to know of one harness.
type Harness interface {
	// Files says where the harness reads its settings.
	Files() Files
	// Edit adds Spillway to the settings in p.Text or, if p.Remove is set, takes it out. It writes no file.
	Edit(p *Plan) error
	// Program returns the launcher or the binary of ours that a settings file names, or "" if it names none.
	Program(text []byte) (string, error)
	// Obstacles returns what keeps the harness from using a setup: an overriding file, a switch, a folder that it does
	// not trust. It must not depend on Edit's changes being on disk, since a dry run asks too.
	Obstacles(s Setup) []Obstacle
}

// Wrapper is a Harness whose settings name a launcher.
type Wrapper interface {
	Harness
	// Fallback returns the shell code with which the launcher runs a call without Spillway, given
	// Manifest.Original. It is empty for a hook, since the harness has run the command by then.
	Fallback(original string) string
	// Trial returns arguments with which the launcher does nothing, records nothing, and succeeds.
	Trial() []string
	// Serve handles one call from the launcher. It returns the exit status, unless it replaces this process.
	Serve(ctx context.Context, call Call) (status int, err error)
}
