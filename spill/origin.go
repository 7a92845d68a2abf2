package spill

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"spillway/spill/logdir"
	"spillway/spill/mask"
)

// maxCommand is how much of a command line the index keeps.
const maxCommand = 1024

// origin is what the streams of one command share.
type origin struct {
	Output
	host    Host
	run     string
	command string
	cwd     string
	// environ is what the masker knows of, worked out only if there is something to mask.
	environ func() []string
	started time.Time

	mu   sync.Mutex
	logs []*logdir.Writer
}

func newOrigin(out Output, host Host, command, cwd string) *origin {
	environ := sync.OnceValue(func() []string { return append(os.Environ(), mask.Assignments(command)...) })
	return &origin{Output: out, host: host, run: logdir.NewRun(), command: command, cwd: cwd, environ: environ, started: time.Now()}
}

// createLog takes the first place that works. Its notices say what did not.
func (o *origin) createLog(stream string, mirror io.Writer) (log *logdir.Writer, notices []string) {
	if o.NoSpill {
		return nil, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	// What this stream has held until now is from before the erasure of the other's log.
	if slices.ContainsFunc(o.logs, (*logdir.Writer).Removed) {
		return nil, []string{notSaved(logdir.ErrRemoved)}
	}
	defer func() {
		if log != nil {
			o.logs = append(o.logs, log)
		}
	}()
	command := mask.String(o.command, o.environ())
	record := logdir.Record{
		Subject: o.Subject, Cwd: o.cwd, Started: o.started, Budget: o.budget(),
		Command: strings.ToValidUTF8(command[:min(len(command), maxCommand)], ""),
	}
	name, limits := logdir.Name(stream, o.run), o.host.Limits()
	create := func() error {
		var first error
		for folder := range o.host.Folders {
			var err error
			if log, err = folder.Create(name, record, limits, mirror); err == nil {
				return nil
			}
			first = cmp.Or(first, err)
		}
		return cmp.Or(logdir.Cause(first), errors.New("there is no folder for logs"))
	}
	if o.Dir != "" {
		var err error
		if record.Dir, err = o.chosenDir(); err == nil && create() != nil {
			// The log matters more than its side record, so the last try goes without one.
			log, err = logdir.Folder("").Create(name, record, limits, mirror)
		}
		if err == nil {
			return log, nil
		}
		record.Dir = ""
		notices = append(notices, fmt.Sprintf("[spillway: cannot save output in %q: %v]", o.Dir, logdir.Cause(err)))
	}
	if err := create(); err != nil {
		notices = append(notices, notSaved(err))
	}
	return log, notices
}

func (o *origin) chosenDir() (logdir.Folder, error) {
	dir := ExpandHome(o.Dir)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(o.cwd, dir)
	}
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil && (!utf8.ValidString(dir) || strings.ContainsFunc(dir, unicode.IsControl)) {
		err = errors.New("its path cannot be printed on one line")
	}
	return logdir.Folder(dir), err
}

// ExpandHome expands a leading "~/", which no shell has done in a variable, a unit or JSON, or after "=".
func ExpandHome(path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found && os.Getenv("HOME") != "" {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return path
}

func notSaved(why error) string {
	return fmt.Sprintf("[spillway: the full output was not saved: %v]", why)
}
