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
	recorder *recorder
	// inputs has one for each of the stream's sources. Each has its own masker, so that another cannot split a secret.
	inputs  []io.Writer
	maskers []*mask.Writer
	log     *logdir.Writer // nil if nothing is saved
	preview *preview.Builder
	// toLog and toPreview let masking, writing and scanning overlap.
	toLog, toPreview *relay
	notices          []string
	closed           bool
}

// newSaver makes no preview for a tapped stream. Few are ever shown, and those can be read again.
func newSaver(r *recorder, stream string, sources int, tapped bool) *saver {
	s := &saver{recorder: r}
	masked := io.Discard
	if !tapped {
		s.preview = preview.New(r.spec.Budget())
		s.toPreview = newRelay(s.preview, r.spec.Serial)
		masked = s.toPreview
	}
	if s.log, s.notices = r.createLog(stream, tapped, masked); s.log != nil {
		masked = s.log
	}
	s.toLog = newRelay(masked, r.spec.Serial)
	masked = s.toLog
	for range sources {
		input := masked
		if r.spec.Redacts() {
			masker := mask.NewWriter(writerFunc(s.passTo(masked)), r.secrets(), mask.All)
			input, s.maskers = masker, append(s.maskers, masker)
		}
		s.inputs = append(s.inputs, input)
	}
	return s
}

// passTo notes a log's first mask in the side record before it is written, so that a reader of the running log is told of it.
func (s *saver) passTo(masked io.Writer) func(p []byte) {
	return func(p []byte) {
		if s.log != nil && !s.log.HasMasks && s.masks() > 0 {
			s.log.HasMasks = true
			s.recorder.noteLog(s.log)
		}
		_, _ = masked.Write(p)
	}
}

// DroppedNotice is the preview's line for a log that lacks its middle.
func DroppedNotice(bytes int64, why string) string {
	return fmt.Sprintf("[spillway: %d bytes from the middle were dropped, not saved: %s]", bytes, why)
}

// write cannot fail, because neither a log nor a preview does.
func (s *saver) write(source int, p []byte) { _, _ = s.inputs[source].Write(p) }

func (s *saver) masks() (count int) {
	for _, masker := range s.maskers {
		count += masker.Count()
	}
	return count
}

// close also frees the relays, whose memory a large reply needs.
func (s *saver) close() {
	s.closed = true
	for _, masker := range s.maskers {
		_ = masker.Close()
	}
	s.toLog.disconnect()
	if s.log != nil {
		s.closeLog()
	}
	if s.preview != nil {
		s.toPreview.disconnect()
	}
}

func (s *saver) closeLog() {
	s.log.Close()
	s.log.End.Masked = s.masks()
	s.recorder.noteLog(s.log)
	switch cutOff, why := s.log.Loss(); {
	case why == nil:
	case errors.Is(why, logdir.ErrRemoved):
		s.notices = append(s.notices, notSaved(why))
	case cutOff:
		s.notices = append(s.notices, fmt.Sprintf("[spillway: only the first %d bytes were saved: %v]", s.log.Size(), why))
	default:
		s.notices = append(s.notices, DroppedNotice(s.log.End.Dropped, why.Error()))
	}
}

// dropPreview frees the memory of a stream that has ended and made its reply, before another stream makes its own.
func (s *saver) dropPreview() {
	if s != nil && s.closed {
		s.preview = nil
	}
}

func (s *saver) render(o preview.Options) string {
	o.Notices = append(o.Notices, s.notices...)
	if count := s.masks(); count > 0 {
		o.Notices = append(o.Notices, mask.Notice(count))
	}
	s.toLog.wait()
	s.toPreview.wait()
	return s.preview.Render(o)
}
