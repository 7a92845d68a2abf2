// Package control is what the daemon says to a live job's supervisor, and its answers. Each is a line of JSON.
package control

import (
	"crypto/hmac"
	"crypto/sha256"
	"syscall"
)

// MaxRead is the most bytes of a log that one Read gives.
const MaxRead = 1 << 20

// maxMessage leaves room for each stream's unsaved output, as base64.
const maxMessage = 8 << 20

// Request has one field set.
type Request struct {
	Look   *Look          `json:"look,omitempty"`
	Read   *Read          `json:"read,omitempty"`
	Send   *Input         `json:"send,omitempty"`
	Signal syscall.Signal `json:"signal,omitempty"`
	Screen bool           `json:"screen,omitempty"`
	Stop   bool           `json:"stop,omitempty"`
	// Erase tells a guest's supervisor, whose files the daemon cannot reach, that its run was erased.
	Erase bool `json:"erase,omitempty"`
}

// Look asks how far the job's output has come, and for the part of it that is in no file.
type Look struct {
	// From is the offset from which each stream is wanted, by its name.
	From map[string]int64 `json:"from"`
	// Peek also asks for the end of a line that the masker holds back, as far as that is safe to show.
	Peek bool `json:"peek"`
}

// Read asks for a part of a stream's log, for a daemon that cannot open it.
type Read struct {
	Stream string `json:"stream"`
	Offset int64  `json:"offset"`
	Size   int    `json:"size"`
}

// Input is what to send to a job, in this order.
type Input struct {
	Text []byte   `json:"text"`
	Keys []string `json:"keys"`
	EOF  bool     `json:"eof"`
}

// Response has the field that its request asks for, or else an Error.
type Response struct {
	Error   string            `json:"error,omitempty"`
	Outputs map[string]Output `json:"outputs,omitempty"`
	Bytes   []byte            `json:"bytes,omitempty"`
	Screen  *Screen           `json:"screen,omitempty"`
}

// Output is the state of one stream. An offset counts all the masked bytes that the command has written to it.
type Output struct {
	// Saved is the offset up to which the log has the stream, and Unsaved what is known after that and after Look.From.
	Saved   int64  `json:"saved"`
	Unsaved []byte `json:"unsaved"`
	// End is the offset from which to look next time.
	End int64 `json:"end"`
	// Shown is the offset up to which the job's first reply covered the stream.
	Shown    int64  `json:"shown"`
	Path     string `json:"path"`
	HasMasks bool   `json:"has_masks"`
	// Stalled says why the log takes no more for now.
	Stalled string `json:"stalled,omitempty"`
}

// Screen is what a job's terminal shows.
type Screen struct {
	Text string `json:"screen"`
	// The cursor's row and column count from 1.
	Row    int `json:"cursor_row"`
	Column int `json:"cursor_column"`
}

// signed is a request on the wire. A sandbox that may write logs can also reach the sockets beside them, and must
// not type into a shell that runs outside it. So a request proves that its sender has the owner's token.
type signed struct {
	Request   []byte `json:"request"`
	Signature []byte `json:"signature"`
}

func sign(request []byte, job, token string) []byte {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(job))
	mac.Write(request)
	return mac.Sum(nil)
}
