package spill

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const utf16Notice = "[spillway: this output was UTF-16, and is given as UTF-8]"

// input is where one of a stream's sources writes. It turns UTF-16 into UTF-8, in which secrets can be found.
type input struct {
	stream *stream
	source int
	// start is the first two bytes. If they can be a byte order mark, everything goes through decoder.
	start   []byte
	decoder io.WriteCloser
	// raw is what the decoder was given, until that outgrows the budget.
	raw []byte
}

// writerFunc is a writer that cannot fail.
type writerFunc func(p []byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func (s *stream) newInput() *input {
	in := &input{stream: s, source: len(s.inputs)}
	s.inputs = append(s.inputs, in)
	return in
}

func (in *input) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	in.stream.mu.Lock()
	defer in.stream.mu.Unlock()
	if len(in.start) == 0 && p[0] >= 0xfe && in.stream.spec.Redacts() {
		in.decoder = transform.NewWriter(writerFunc(in.take), unicode.BOMOverride(transform.Nop))
	}
	in.start = append(in.start, p[:min(len(p), 2-len(in.start))]...)
	if in.decoder != nil {
		in.raw = append(in.raw, p[:min(len(p), in.stream.spec.Budget()+1-len(in.raw))]...)
		return in.decoder.Write(p)
	}
	in.take(p)
	return len(p), nil
}

func (in *input) take(p []byte) { in.stream.take(in.source, p) }

// endInputs passes on what the decoders and the reply's masker still hold. No source may still be read.
func (s *stream) endInputs() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, in := range s.inputs {
		if in.decoder != nil {
			_ = in.decoder.Close() // it replaces what it cannot decode
		}
	}
	if s.masker != nil {
		_ = s.masker.Close()
	}
	for _, in := range s.inputs {
		if mark := string(in.start); in.decoder == nil || mark != "\xff\xfe" && mark != "\xfe\xff" {
			continue
		}
		if !s.undoDecoding(in.raw) {
			s.notices = append(s.notices, utf16Notice)
		}
	}
}

// undoDecoding gives small output its own bytes back, if none has been shown or saved, and no secret was found.
// The mark may have been one file's among other output, or chance in binary data.
func (s *stream) undoDecoding(raw []byte) bool {
	isUsed := s.saving != nil || s.tapped || s.echo.shown > 0 || s.echo.everything
	if isUsed || s.spec.Text || len(raw) > s.spec.Budget() || s.masker != nil && s.masker.Count() > 0 {
		return false
	}
	s.visible, s.bytes = raw, int64(len(raw))
	return true
}
