package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"spillway/integration/rig"
)

// released returns the one file of the release build that matches a pattern.
func released(t *testing.T, pattern string) string {
	t.Helper()
	release(t, runtime.GOARCH)
	files, _ := filepath.Glob(filepath.Join(releaseDir(), pattern))
	equal(t, "the files like "+pattern, len(files), 1)
	return files[0]
}

// wantFirstExample runs the first block of a language in docs/clients.md, and returns the binary that it started as its daemon.
func wantFirstExample(b *rig.Box, language string, interpreter ...string) (binary string) {
	b.T.Helper()
	page := b.Read(rig.Root(b.T) + "/docs/clients.md")
	example := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(page)[1]
	printed := b.Succeed(interpreter[0], append(interpreter[1:], example)...)
	for _, part := range []string{"Full output saved to: " + b.Mount(), "20000:20000\n", "1. reproduce\n"} {
		contains(b.T, printed, part)
	}
	binary, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", b.Status().PID))
	rig.Check(b.T, err)
	return binary
}

// pipInstall makes a virtual environment, which sees the machine's httpx, and installs one package in it.
func pipInstall(b *rig.Box, source string) (venv string) {
	b.T.Helper()
	python, _ := rig.NeedPython(b.T, "httpx", "pip", "hatchling")
	venv = b.Path("venv")
	b.Succeed(python, "-m", "venv", "--without-pip", "--system-site-packages", venv)
	b.Succeed(venv+"/bin/python", "-m", "pip", "install", "--no-index", "--no-build-isolation", source)
	return venv
}

func TestWheelIsAllTheSetUp(t *testing.T) {
	rig.NeedPython(t, "hatchling")
	wheels := map[string]string{"amd64": released(t, "*_x86_64.whl"), "arm64": released(t, "*_aarch64.whl")}
	t.Parallel()
	b := rig.New(t).With("PATH=/usr/bin:/bin")
	venv := pipInstall(b, wheels[runtime.GOARCH])
	contains(t, wantFirstExample(b, "python", venv+"/bin/python", "-c"), venv)
	contains(t, b.Succeed(venv+"/bin/spillway", "history"), "seq 20000")
}

func TestPythonFromSourceUsesTheBinaryOnPath(t *testing.T) {
	t.Parallel()
	head(t, rig.Root(t))
	b := rig.New(t)
	// The box has no settings of Git's, which may be needed to trust the checkout itself.
	run(t, exec.Command("git", "clone", "--quiet", rig.Root(t), b.Path("clone")))
	venv := pipInstall(b, "git+file://"+b.Path("clone")+"#subdirectory=daemon/client/python")
	equal(t, "the daemon's binary", wantFirstExample(b, "python", venv+"/bin/python", "-c"), rig.Binary())
}

func TestNpmTarballIsAllTheSetUp(t *testing.T) {
	node, _ := rig.NeedTypeScript(t)
	tarball := released(t, "spillway-*.tgz")
	t.Parallel()
	b := rig.New(t).With("PATH=/usr/bin:/bin")
	run(t, exec.Command("npm", "install", "--prefix", b.Work, "--prefer-offline", "--no-audit", "--ignore-scripts", tarball))
	contains(t, wantFirstExample(b, "ts", node, "--input-type=module", "--eval"), b.Work+"/node_modules/spillway/bin/")
	contains(t, b.Succeed(node, "node_modules/.bin/spillway", "history"), "seq 20000")
}
