package opencode

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spillway/cli/harness"
)

const (
	contentVariable   = "OPENCODE_CONFIG_CONTENT"
	noProjectVariable = "OPENCODE_DISABLE_PROJECT_CONFIG"
)

func (openCode) Program(text []byte) (string, error) { return harness.LauncherAt(text, "shell") }

// Trial has one argument more than a tool call, so it is run as it is.
func (openCode) Trial() []string { return []string{"-c", "true", "trial"} }

func (h openCode) Obstacles(s harness.Setup) []harness.Obstacle {
	if s.Repository != "" && ignoresProjects() {
		return []harness.Obstacle{{Problem: noProjectVariable + " keeps opencode from reading " + s.Path, Fix: "unset it, or set up without --here", Unused: true}}
	}
	files := h.settingsFor(s.Dir)
	if !slices.Contains(files, s.Path) {
		return s.NotRead()
	}
	obstacles := s.Overridden(files, "shell")
	if shell := harness.ParseSettings(os.Getenv(contentVariable)).Text("shell"); shell != "" && harness.LauncherIn(shell) == "" {
		obstacles = append(obstacles, harness.Obstacle{Problem: contentVariable + " sets shell too, and takes precedence", Fix: "take it out there"})
	}
	return append(obstacles, deniedReads(s, files)...)
}

func ignoresProjects() bool {
	return slices.Contains([]string{"true", "1"}, strings.ToLower(os.Getenv(noProjectVariable)))
}

// settingsFor lists the files that opencode reads when it is started in dir, weakest first.
func (h openCode) settingsFor(dir string) []string {
	files := h.Files().UserPaths()
	if path := os.Getenv("OPENCODE_CONFIG"); path != "" {
		files = append(files, path)
	}
	var folders []string
	if !ignoresProjects() {
		// Of the plain files the nearest wins, but of the .opencode folders the outermost.
		way := harness.FromTop(dir)
		folders = slices.Clone(way)
		for _, folder := range slices.Backward(way) {
			folders = append(folders, filepath.Join(folder, ".opencode"))
		}
	}
	for _, folder := range append(folders, filepath.Join(os.Getenv("HOME"), ".opencode"), os.Getenv("OPENCODE_CONFIG_DIR"), "/etc/opencode") {
		if folder != "" {
			files = append(files, filepath.Join(folder, "opencode.json"), filepath.Join(folder, "opencode.jsonc"))
		}
	}
	return files
}
