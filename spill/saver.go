package spill

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"spillway/spill/logdir"
	"spillway/spill/mask"
	"spillway/spill/preview"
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
	environ []string
	started time.Time
}

func newOrigin(out Output, host Host, command, cwd string) *origin {
	return &origin{Output: out, host: host, run: logdir.NewRun(), command: command, cwd: cwd, environ: os.Environ(), started: time.Now()}
}

// saver is the path of a stream that is being saved: masker, then log, then preview.
type saver struct {
	host    Host
	input   io.Writer
	masker  *mask.Writer   // nil with NoRedact
	log     *logdir.Writer // nil if nothing is saved
	preview *preview.Builder
	relay   *relay
	notices []string
	removed bool
}

func (o *origin) newSaver(stream string) *saver {
	s := &saver{host: o.host, preview: preview.New(o.budget())}
	s.relay = newRelay(s.preview)
	s.input = s.relay
	if s.log, s.notices = o.createLog(stream, s.relay); s.log != nil {
		s.input = s.log
	}
	if !o.NoRedact {
		s.masker = mask.NewWriter(s.input, o.environ)
		s.input = s.masker
	}
	return s
}

// createLog takes the first place that works. Its notices say what did not.
func (o *origin) createLog(stream string, mirror io.Writer) (log *logdir.Writer, notices []string) {
	if o.NoSpill {
		return nil, nil
	}
	command := mask.String(o.command, o.environ)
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
	dir := o.Dir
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

func notSaved(why error) string {
	return fmt.Sprintf("[spillway: the full output was not saved: %v]", why)
}

// write cannot fail, because neither a log nor a preview does.
func (s *saver) write(p []byte) { _, _ = s.input.Write(p) }

func (s *saver) close(end logdir.End) {
	if s.masker != nil {
		_ = s.masker.Close()
		end.Masked = s.masker.Count()
	}
	if s.log == nil {
		return
	}
	s.log.Close(end)
	switch lost, cutOff, why := s.log.Loss(); {
	case why == nil:
	case errors.Is(why, logdir.ErrRemoved):
		s.removed = true
		s.notices = append(s.notices, notSaved(why))
	case cutOff:
		s.notices = append(s.notices, fmt.Sprintf("[spillway: only the first %d bytes were saved: %v]", s.log.Size(), why))
	default:
		s.notices = append(s.notices, fmt.Sprintf("[spillway: %d bytes from the middle were dropped, not saved: %v]", lost, why))
	}
}

func (s *saver) pointer(finished bool) string {
	if s.log == nil || s.removed {
		return ""
	}
	return s.host.Announce(s.log, finished)
}

func (s *saver) render(o preview.Options) string {
	o.Notices = append(o.Notices, s.notices...)
	if s.masker != nil && s.masker.Count() > 0 {
		o.Notices = append(o.Notices, mask.Notice(s.masker.Count()))
	}
	s.relay.wait()
	return s.preview.Render(o)
}
