package harness

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"spillway/cli/harness/jsonc"
	"spillway/daemon/home"
)

// Manifest lists what setup did to one settings file, so that it can be undone.
// It holds no copy of the settings, which may have API keys in them.
type Manifest struct {
	Changes []jsonc.Change `json:"changes,omitempty"`
	// Launcher is the script that the settings name. Original is the user's own shell or prefix, which it replaced and still runs.
	Launcher string `json:"launcher,omitempty"`
	Original string `json:"chain,omitempty"`
	// Binary and Flags are those of the Request, by which `spillway doctor` tells whether the setup is up to date.
	Binary string   `json:"binary,omitempty"`
	Flags  []string `json:"flags,omitempty"`
	// LogPatterns are the folders that the settings open, starting with the Request's LogDir.
	LogPatterns []string `json:"log_patterns,omitempty"`
	// Added is the text that was put at the end of the file: a TOML table, or the braces for a blank file.
	Added string `json:"added,omitempty"`
	// Created is set if there was no file. Dirs are the folders that were made for it.
	Created bool     `json:"created,omitempty"`
	Dirs    []string `json:"dirs,omitempty"`
}

// installRoot is where setup keeps its own files, below the home directory. It is apart
// from the data directory, which may be deleted, and from any repository, where an
// agent could rewrite a launcher that its harness then runs outside the sandbox.
const installRoot = "/.local/share/spillway/setup/"

// installDir is the folder that holds the launcher and the manifest for one settings file.
type installDir string

func installDirFor(name, settings string) installDir {
	settings = filepath.Join(home.Resolve(filepath.Dir(settings)), filepath.Base(settings))
	return installDir(filepath.Join(os.Getenv("HOME"), installRoot, fmt.Sprintf("%s-%.4x", name, sha256.Sum256([]byte(settings)))))
}

func (d installDir) manifestPath() string { return filepath.Join(string(d), "record.json") }

func (d installDir) readManifest() (m Manifest, ok bool) {
	text, err := os.ReadFile(d.manifestPath())
	if err != nil || json.Unmarshal(text, &m) != nil {
		return Manifest{}, false
	}
	return m, true
}

func (d installDir) writeManifest(m Manifest) error {
	text, _ := json.MarshalIndent(m, "", "  ") // strings and booleans always encode
	return d.write(d.manifestPath(), string(text)+"\n", 0o600)
}

func (d installDir) write(path, text string, mode os.FileMode) error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, []byte(text), mode, renameio.WithTempDir(string(d)), renameio.WithStaticPermissions(mode)); err != nil {
		return err
	}
	return os.Chmod(path, mode) // renameio keeps the mode of a file that it replaces
}

// Original returns a command as it is or, if it is a launcher of ours, the command that the launcher replaced.
// A repository's launcher then never calls the user's, which would wrap each command twice.
func Original(command string) string {
	if !strings.Contains(command, installRoot) {
		return command
	}
	m, _ := installDir(filepath.Dir(command)).readManifest()
	return m.Original
}
