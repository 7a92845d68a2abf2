package systemd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Unit is one of the shipped pairs of a socket and a service. Its paths repeat those in the unit files.
type Unit struct {
	// Name has no suffix: "spillway" or "spillway@USER".
	Name   string
	Socket string

	environmentFile string
	// runtimeDir is that of the user's own manager, and empty for the system's.
	runtimeDir string
}

// Find returns this user's unit, if one is enabled or its socket is up. Every
// wrapped command calls it, so it asks the file system and never systemd itself.
func Find() (Unit, bool) {
	// This is sd_booted(3). A container may have a home with the links in it, and no systemd.
	if !exists("/run/systemd/system") {
		return Unit{}, false
	}
	unit, found := findInstance()
	if !found {
		unit, found = findUserUnit()
	}
	return unit, found && atHome()
}

func findInstance() (Unit, bool) {
	// A socket's owner tells whose it is even where a static binary cannot look up our name.
	started, _ := os.ReadDir("/run/spillway")
	for _, entry := range started {
		var stat syscall.Stat_t
		if unit := instance(entry.Name()); syscall.Lstat(unit.Socket, &stat) == nil && int(stat.Uid) == os.Geteuid() {
			return unit, true
		}
	}
	const wanted = "/etc/systemd/system/sockets.target.wants/spillway@"
	links, _ := filepath.Glob(wanted + "*.socket")
	for _, link := range links {
		name := strings.TrimSuffix(strings.TrimPrefix(link, wanted), ".socket")
		// A link that leads nowhere is what a removed package leaves.
		if me, err := user.Current(); err == nil && (name == me.Username || name == me.Uid) && exists(link) {
			return instance(name), true
		}
	}
	return Unit{}, false
}

func instance(name string) Unit {
	return Unit{Name: "spillway@" + name, Socket: "/run/spillway/" + name + "/spillway.sock", environmentFile: "/etc/spillway/" + name + ".env"}
}

func userRuntimeDir() string {
	return cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), "/run/user/"+strconv.Itoa(os.Geteuid()))
}

func findUserUnit() (Unit, bool) {
	runtimeDir := userRuntimeDir()
	// With no manager, as under cron, an enabled unit cannot start.
	if !exists(runtimeDir + "/systemd/private") {
		return Unit{}, false
	}
	config := filepath.Join(HomeDir(), ".config")
	unit := Unit{Name: "spillway", Socket: runtimeDir + "/spillway/spillway.sock", environmentFile: config + "/spillway/env", runtimeDir: runtimeDir}
	return unit, exists(runtimeDir+"/spillway/unit.sock") || slices.ContainsFunc([]string{cmp.Or(os.Getenv("XDG_CONFIG_HOME"), config), "/etc"}, func(root string) bool {
		return exists(root + "/systemd/user/sockets.target.wants/spillway.socket")
	})
}

// HomeDir is the home directory in which a unit that Find returns runs.
func HomeDir() string {
	if home := os.Getenv("HOME"); home != "" {
		return home
	}
	return accountHome()
}

func accountHome() string {
	if me, err := user.Current(); err == nil {
		return me.HomeDir
	}
	return ""
}

// atHome is false under a throw-away HOME, whose data is none of the unit's business.
func atHome() bool {
	units, err := os.Stat(accountHome())
	ours, _ := os.Stat(HomeDir())
	return err != nil || os.SameFile(ours, units)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Setting returns what the unit's environment file gives a variable on one line.
func (u Unit) Setting(variable string) (value string) {
	text, _ := os.ReadFile(u.environmentFile)
	for line := range strings.Lines(string(text)) {
		if name, rest, found := strings.Cut(line, "="); found && strings.TrimSpace(name) == variable {
			value = unquote(strings.TrimSpace(rest))
		}
	}
	return value
}

// MaySet reports whether the unit's environment file sets a variable, or is closed to us, so that there is no telling.
func (u Unit) MaySet(variable string) bool {
	return u.Setting(variable) != "" || errors.Is(unix.Access(u.environmentFile, unix.R_OK), os.ErrPermission)
}

// unquote follows EnvironmentFile in systemd.exec(5), for a value that is quoted whole or not at all.
func unquote(value string) string {
	switch {
	case strings.HasPrefix(value, `'`):
		return strings.TrimSuffix(value[1:], `'`)
	case strings.HasPrefix(value, `"`):
		return strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`").Replace(strings.TrimSuffix(value[1:], `"`))
	}
	return strings.NewReplacer(`\\`, `\`, `\`, ``).Replace(value)
}

// Listen starts the socket of a user unit. The system's is root's to start, so it leaves that alone.
func (u Unit) Listen(ctx context.Context) error {
	if u.runtimeDir == "" {
		return nil
	}
	systemctl := exec.CommandContext(ctx, "/bin/systemctl", "--user", "start", u.Name+".socket")
	systemctl.Env = []string{"XDG_RUNTIME_DIR=" + u.runtimeDir}
	if output, err := systemctl.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.Join(bytes.Fields(output), []byte(" ")))
	}
	return nil
}

// Systemctl is the command line that applies a verb to the unit's "service" or "socket", for a message.
func (u Unit) Systemctl(verb, kind string) string {
	if u.runtimeDir != "" {
		verb = "--user " + verb
	}
	return fmt.Sprintf("systemctl %s %s.%s", verb, u.Name, kind)
}
