package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"spillway/daemon/home"
)

func outputFlag() cli.Flag {
	return &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`, not to standard output"}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func isStandard(path string) bool { return path == "" || path == "-" }

// openInput opens a file, or standard input unless that would wait on a terminal.
func openInput(path string) (*os.File, error) {
	if !isStandard(path) {
		return os.Open(path)
	}
	if path == "" && isTerminal(os.Stdin) {
		return nil, errors.New("name a file, or pipe something in")
	}
	return os.Stdin, nil
}

// writeOutput fills a private file that appears only once it is whole. A pipe or a device is written as it is.
func writeOutput(path string, write func(io.Writer) error) error {
	if isStandard(path) {
		return write(os.Stdout)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(file), file.Close())
	}
	path = home.Resolve(absolute(path))
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = file.Cleanup() }()
	if err := write(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
