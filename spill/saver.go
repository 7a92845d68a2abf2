package spill

import (
	"errors"
	"fmt"
	"io"

	"spillway/spill/logdir"
	"spillway/spill/mask"
	"spillway/spill/preview"
)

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
	stray   error
}

func (o *origin) newSaver(stream string) *saver {
	s := &saver{host: o.host, preview: preview.New(o.budget())}
	s.relay = newRelay(s.preview)
	s.input = s.relay
	if s.log, s.notices = o.createLog(stream, s.relay); s.log != nil {
		s.input = s.log
	}
	if !o.NoRedact {
		s.masker = mask.NewWriter(s.input, o.environ())
		s.input = s.masker
	}
	return s
}

// DroppedNotice is the preview's line for a log that lacks its middle.
func DroppedNotice(bytes int64, why string) string {
	return fmt.Sprintf("[spillway: %d bytes from the middle were dropped, not saved: %s]", bytes, why)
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
		s.notices = append(s.notices, DroppedNotice(lost, why.Error()))
	}
}

func (s *saver) pointer(stage Stage) (pointer string) {
	if s.log == nil || s.removed {
		return ""
	}
	pointer, s.stray = s.host.Announce(s.log, stage)
	return pointer
}

func (s *saver) render(o preview.Options) string {
	o.Notices = append(o.Notices, s.notices...)
	if s.stray != nil {
		o.Notices = append(o.Notices, fmt.Sprintf("[spillway: this log is a local file, and not in the store: %v]", s.stray))
	}
	if s.masker != nil && s.masker.Count() > 0 {
		o.Notices = append(o.Notices, mask.Notice(s.masker.Count()))
	}
	s.relay.wait()
	return s.preview.Render(o)
}
