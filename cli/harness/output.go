package harness

import (
	"io"
	"os"
	"strings"
)

// output is a tool call's standard output. It remembers whether it ends in the middle of a line, and its first error.
type output struct {
	file    *os.File
	midLine bool
	err     error
	// tail is the text at the file's end that is only there for now.
	tail string
}

// tailFunc returns setTail if the output can take back what it was given, which only a regular file can.
func (o *output) tailFunc() func(string) {
	if info, err := o.file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return o.setTail
}

// setTail only appends if the new text continues the old, so that a reader who follows the file misses nothing.
func (o *output) setTail(text string) {
	if !strings.HasPrefix(text, o.tail) {
		if start, err := o.file.Seek(-int64(len(o.tail)), io.SeekCurrent); err == nil {
			_ = o.file.Truncate(start) // if it stays, the model sees those lines twice
		}
		o.tail = ""
	}
	if len(text) > len(o.tail) && o.err == nil {
		n, err := o.file.WriteString(text[len(o.tail):])
		o.tail, o.err = text[:len(o.tail)+n], err
	}
}

// Write takes the tail's place for good.
func (o *output) Write(p []byte) (int, error) {
	if o.setTail(string(p)); len(p) > 0 {
		o.midLine = p[len(p)-1] != '\n'
	}
	written := len(o.tail)
	o.tail = ""
	return written, o.err
}

// writeLine starts text, if there is any, on a line of its own.
func (o *output) writeLine(text string) {
	if o.midLine && text != "" {
		text = "\n" + text
	}
	_, _ = io.WriteString(o, text)
}
