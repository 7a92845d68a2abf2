package home

import (
	"io"
	"os"
)

// lastWordsFile is there while a `spillway stop` waits to hear what its daemon could not ship.
const lastWordsFile = "last-words"

// AwaitLastWords is called before a daemon is stopped, and read afterwards. It holds
// the file open in between, because an ephemeral daemon removes its directory.
func (d Dir) AwaitLastWords() (read func() string) {
	if !d.InFleet() {
		return func() string { return "" }
	}
	file, err := os.OpenFile(d.Path(lastWordsFile), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	return func() string {
		if err != nil { // the daemon's log has them too
			return ""
		}
		defer os.Remove(file.Name())
		defer file.Close()
		words, _ := io.ReadAll(file)
		return string(words)
	}
}

// SayLastWords adds a line. It does nothing unless someone awaits them.
func (d Dir) SayLastWords(words string) {
	if file, err := os.OpenFile(d.Path(lastWordsFile), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = file.WriteString(words + "\n")
		file.Close()
	}
}
