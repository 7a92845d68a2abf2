package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// NeedPython is Need for the Python client's tools. It returns an interpreter that has some modules, and the client's folder.
func NeedPython(t testing.TB, modules ...string) (python, client string) {
	t.Helper()
	const findAll = "import importlib.util, sys; assert sys.version_info >= (3, 11) and all(map(importlib.util.find_spec, sys.argv[1:])); print(sys.executable)"
	path, err := exec.Command("python3", append([]string{"-c", findAll}, modules...)...).Output()
	Need(t, err == nil, "Python 3.11 with "+strings.Join(modules, ", "))
	return strings.TrimSpace(string(path)), filepath.Join(Root(t), "daemon/client/python")
}

// NeedTypeScript is Need for the TypeScript client's tools. It returns Node, and the client's folder.
func NeedTypeScript(t testing.TB) (node, client string) {
	t.Helper()
	client = filepath.Join(Root(t), "daemon/client/typescript")
	_, err := os.Stat(client + "/node_modules")
	Need(t, err == nil, "`npm ci` in daemon/client/typescript")
	return NeedProgram(t, "node"), client
}
