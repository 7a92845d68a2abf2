package mcp

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// workDir is the path of the folder in which the server started. We keep the path because a process
// holds on to the folder itself, which is of no use once it is deleted, even if another takes its name.
type workDir string

func currentWorkDir() workDir {
	if path, err := os.Getwd(); err == nil {
		return workDir(path)
	}
	// The folder is gone already, but the kernel remembers its name.
	path, _ := os.Readlink("/proc/self/cwd")
	return workDir(strings.TrimSuffix(path, " (deleted)"))
}

// resolve returns the absolute path for a command's cwd, which may be empty or relative.
func (w workDir) resolve(cwd string) (string, error) {
	if filepath.IsAbs(cwd) {
		return filepath.Clean(cwd), nil
	}
	path := filepath.Join(string(w), cwd)
	if isDir(string(w)) {
		return path, nil
	}
	if renamed, err := os.Getwd(); err == nil {
		return filepath.Join(renamed, cwd), nil
	}
	if isDir(path) { // cwd leads out of the deleted folder, as ".." does
		return path, nil
	}
	return "", fmt.Errorf("the command was not run: the working directory %q has been deleted. "+
		"Give an absolute cwd, from which you can also make that folder again", w)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
