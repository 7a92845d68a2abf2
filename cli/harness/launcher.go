package harness

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"spillway/daemon/home"
	"spillway/spill"
)

// WrapCommand is the hidden command that a launcher runs, as
// `spillway __wrap HARNESS ORIGINAL [FLAG...] -- [ARG...]`.
const WrapCommand = "__wrap"

// Binary returns a lasting path to this program. Its name on the PATH comes
// first, because a package manager keeps that link through upgrades.
func Binary() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if named, err := exec.LookPath("spillway"); err == nil && filepath.IsAbs(named) && home.Resolve(named) == home.Resolve(self) {
		return named, nil
	}
	if strings.Contains(self, "/go-build") {
		return "", errors.New("`go run` deletes its binary, so settings cannot name it: use `go install ./cli/spillway` first")
	}
	return self, nil
}

// UseLauncher gives the plan a launcher of that file name, and returns its path. For original, see Manifest.
func (p *Plan) UseLauncher(name, original string) string {
	p.Manifest.Launcher, p.Manifest.Original = filepath.Join(string(p.dir), name), original
	return p.Manifest.Launcher
}

// KeepsLauncher reports whether the launcher stays after removal. A harness that is
// still running would fail every command without it, unless it is only a hook.
func (p *Plan) KeepsLauncher() bool { return p.Manifest.Launcher != "" && p.fallback() != "" }

func (p *Plan) fallback() string {
	if wrapper, ok := p.Harness.(Wrapper); ok {
		return wrapper.Fallback(p.Manifest.Original)
	}
	return ""
}

func (p *Plan) writeLauncher() error {
	return p.dir.write(p.Manifest.Launcher, p.launcherScript(), 0o700)
}

// launcherIsStale reports whether the launcher is missing, cannot be run, or is not what Apply would write.
func (p *Plan) launcherIsStale() bool {
	if p.Manifest.Launcher == "" {
		return false
	}
	script, _ := os.ReadFile(p.Manifest.Launcher)
	_, err := exec.LookPath(p.Manifest.Launcher)
	return err != nil || string(script) != p.launcherScript()
}

// launcherScript is what the settings name in place of our binary, so that commands still
// run if the binary is gone or damaged. After removal the script holds only that fallback.
func (p *Plan) launcherScript() string {
	// dash drops exported functions and any variable with an odd name, so bash comes first.
	// With -p it reads no start-up file, which the command's own shell will.
	shell := "/bin/sh"
	if _, err := os.Stat("/bin/bash"); err == nil {
		shell = "/bin/bash -p"
	}
	script := fmt.Sprintf("#!%s\n# Written by `spillway setup %s`.\n", shell, p.Name)
	if !p.Remove {
		call := `"$spillway" ` + WrapCommand + " " + p.Name
		for _, arg := range append([]string{p.Manifest.Original}, p.Flags...) {
			call += " " + spill.Quote(arg)
		}
		// A hook is not exec'd, and always exits with 0: its failure would make the harness withhold the tool's result.
		call += " --"
		if p.fallback() != "" {
			call = "exec " + call + ` "$@"`
		}
		script += fmt.Sprintf(`spillway=%s
[ -x "$spillway" ] || spillway=$(command -v spillway)
shopt -s execfail 2>/dev/null
[ -x "$spillway" ] && [ -s "$spillway" ] && %s
`, spill.Quote(p.Binary), call)
	}
	return script + cmp.Or(p.fallback(), "exit 0") + "\n"
}
