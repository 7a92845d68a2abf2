package launch

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// minimalEnvironment keeps the secrets of whoever happened to start the daemon from its later commands.
func minimalEnvironment() []string {
	env := []string{"PATH=" + daemonPath()}
	for _, name := range []string{"HOME", "USER", "LOGNAME", "LANG", "TMPDIR", "XDG_RUNTIME_DIR"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// SystemPath has the system's own programs, and none of a project's. NixOS keeps them in the last two folders.
func SystemPath() string {
	folders := []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/run/wrappers/bin", "/run/current-system/sw/bin"}
	return strings.Join(slices.DeleteFunc(folders, func(dir string) bool { return unix.Access(dir, unix.F_OK) != nil }), ":")
}

// daemonPath is SystemPath and, if that has no fusermount3, the folder of our own PATH that does.
// go-fuse finds that helper only through the PATH, and it is all that the daemon looks for there.
func daemonPath() string {
	const helper = "fusermount3"
	system := SystemPath()
	for _, dir := range filepath.SplitList(system) {
		if _, err := exec.LookPath(filepath.Join(dir, helper)); err == nil {
			return system
		}
	}
	if path, err := exec.LookPath(helper); err == nil {
		return system + ":" + filepath.Dir(path)
	}
	return system
}
