package retrieve

import (
	"bytes"
	"io"
	"unicode/utf8"

	"spillway/spill/preview"
)

// Since returns what a log holds after an offset: all of it if that fits in
// o.Budget and is text, and otherwise a preview with the log's own line numbers. What is given whole goes through tidy first.
func Since(log *io.SectionReader, offset int64, o preview.Options, tidy func(string) string) (string, error) {
	offset = min(offset, log.Size())
	fresh := io.NewSectionReader(log, offset, log.Size()-offset)
	if fresh.Size() <= int64(o.Budget) {
		text, err := io.ReadAll(io.NewSectionReader(fresh, 0, fresh.Size()))
		if text = []byte(tidy(string(text))); len(text) > 0 {
			for _, notice := range o.Notices {
				text = []byte(withNotice(text, notice))
			}
		}
		if err != nil || len(text) <= o.Budget && utf8.Valid(text) {
			return string(text), err
		}
	}
	var skipped lineCounter
	if _, err := io.Copy(&skipped, io.NewSectionReader(log, 0, offset)); err != nil {
		return "", err
	}
	o.SkippedLines, o.Final = int64(skipped), true
	builder := preview.New(o.Budget)
	if _, err := io.Copy(builder, fresh); err != nil {
		return "", err
	}
	return builder.Render(o), nil
}

type lineCounter int64

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte{'\n'}))
	return len(p), nil
}
