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
	if len(in.start) == 0 && p[0] >= 0xfe {
		in.decoder = transform.NewWriter(writerFunc(in.take), unicode.BOMOverride(transform.Nop))
	}
	in.start = append(in.start, p[:min(len(p), 2-len(in.start))]...)
	if in.decoder != nil {
		return in.decoder.Write(p)
	}
	in.take(p)
	return len(p), nil
}

func (in *input) take(p []byte) { in.stream.take(in.source, p) }

// endInputs passes on what the decoders and the reply's masker still hold. No source may still be read.
func (s *stream) endInputs() {
	for _, in := range s.inputs {
		if in.decoder != nil {
			_ = in.decoder.Close() // it replaces what it cannot decode
		}
		if mark := string(in.start); mark == "\xff\xfe" || mark == "\xfe\xff" {
			s.notices = append(s.notices, utf16Notice)
		}
	}
	if s.masker != nil {
		_ = s.masker.Close()
	}
}
