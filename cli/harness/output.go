package harness

import (
	"io"
	"os"
)

// output is a tool call's standard output. It remembers whether it ends in the middle of a line, and its first error.
type output struct {
	file    *os.File
	midLine bool
	err     error
	// tailBytes is how much of the file's end is only there for now.
	tailBytes int
}

// tailFunc returns setTail if the output can take back what it was given, which only a regular file can.
func (o *output) tailFunc() func(string) {
	if info, err := o.file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return o.setTail
}

func (o *output) setTail(text string) {
	if o.dropTail(); o.err == nil {
		o.tailBytes, o.err = o.file.WriteString(text)
	}
}

func (o *output) dropTail() {
	if o.tailBytes == 0 {
		return
	}
	start, err := o.file.Seek(-int64(o.tailBytes), io.SeekCurrent)
	if o.tailBytes = 0; err == nil {
		_ = o.file.Truncate(start) // if it stays, the model sees those lines twice
	}
}

func (o *output) Write(p []byte) (n int, err error) {
	if o.dropTail(); len(p) > 0 && o.err == nil {
		n, o.err = o.file.Write(p)
		o.midLine = p[len(p)-1] != '\n'
	}
	return n, o.err
}

// writeLine starts text, if there is any, on a line of its own.
func (o *output) writeLine(text string) {
	if o.midLine && text != "" {
		text = "\n" + text
	}
	_, _ = io.WriteString(o, text)
}
