package setup

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"spillway/cli/setup/jsonc"
)

// kits is where setup keeps its own files, below the home directory. It is apart
// from the data directory, which may be deleted, and from any repository, where an
// agent could rewrite a launcher that its harness then runs outside the sandbox.
const kits = "/.local/share/spillway/setup/"

// kit is the folder for one settings file's launcher and record.
type kit string

func kitFor(h Harness, settings string) kit {
	return kit(filepath.Join(os.Getenv("HOME"), kits, fmt.Sprintf("%s-%.4x", h, sha256.Sum256([]byte(settings)))))
}

func (k kit) path(name string) string { return filepath.Join(string(k), name) }

// record is what it takes to undo a setup. It holds no copy of the settings, which may have keys in them.
type record struct {
	Changes []jsonc.Change `json:"changes,omitempty"`
	// Launcher is the script that the settings name, and Chain what they would run without it.
	Launcher string `json:"launcher,omitempty"`
	Chain    string `json:"chain,omitempty"`
	// Added is the text that was put at the end of the file: a TOML table, or the braces for a blank file.
	Added string `json:"added,omitempty"`
	// Created is set if there was no file. Dirs are the folders that were made for it.
	Created bool     `json:"created,omitempty"`
	Dirs    []string `json:"dirs,omitempty"`
}

const recordName = "record.json"

func (k kit) record() (r record, ok bool) {
	text, err := os.ReadFile(k.path(recordName))
	if err != nil || json.Unmarshal(text, &r) != nil {
		return record{}, false
	}
	return r, true
}

func (k kit) save(r record) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return k.write(k.path(recordName), string(text)+"\n", 0o600)
}

func (k kit) write(path, text string, mode os.FileMode) error {
	if err := os.MkdirAll(string(k), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, []byte(text), mode, renameio.WithTempDir(string(k)), renameio.WithStaticPermissions(mode))
}

// behind sees through a launcher of ours to what that would run, so that launchers never stack.
func behind(command string) string {
	if !strings.Contains(command, kits) {
		return command
	}
	r, _ := kit(filepath.Dir(command)).record()
	return r.Chain
}
