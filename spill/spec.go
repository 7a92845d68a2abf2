// Package spill runs a command, records the run, and turns each of its output streams into
// a reply: the output itself if it is small, and otherwise a log file and a preview.
package spill

import (
	"io"
	"os"
	"syscall"
	"time"

	"spillway/spill/history"
	"spillway/spill/logdir"
)

// Spec is a request, and what the code that took it knows about the reader of the reply.
type Spec struct {
	Request
	// Label stands for the command in the run's record, if the command is only a wrapper around it.
	Label string
	// Eval is set if the shell line of Argv is such a wrapper. It is where that line quotes the Label, for eval.
	Eval *Span
	// ID, if set, is the run's, so that two reports of one command make one run.
	ID string
	// Erased, if set, reports whether the subject was erased since Started. No file is then begun, since that erasure could not find it.
	Erased func() bool
	// Started, if set, is when the output began to come, if that was before its capture. An erasure since then covers it.
	Started time.Time `json:",omitzero"`
	// ReplyFile, if set, turns the reply of Capture into a file for the spill_dir, for a reader that takes only files.
	ReplyFile func(reply string) string
	// Whole, if larger than the budget, is the size up to which a successful command's output still passes whole.
	Whole int
	// DefaultWait stands in for a Wait of 0.
	DefaultWait float64
	// MaxLines is set if the reader cuts a reply past so many lines.
	MaxLines int
	// Text is set if the reply must be valid UTF-8. Other output is then saved, however small.
	Text bool
	// StoreOnly ignores DirVariable, for a caller that may not choose where a log goes.
	StoreOnly bool
	// Serial is for a process with no core to spare. Masking, writing and scanning then take turns, and need no queues between them, nor large reads.
	Serial bool
}

// MayBecomeJob reports whether the command may outlive its reply.
func (s Spec) MayBecomeJob() bool { return s.Request.MayBecomeJob() || s.DefaultWait > 0 }

// Host is the way to the daemon's index.
type Host interface {
	// Folders returns the places for logs and side records, best first. withTemp adds those that stand in for the usual one.
	Folders(withTemp bool) []logdir.Folder
	Limits() history.Limits
	// Deliver tells the index what a side record says now, and returns what became of each log, by name.
	// It may start a daemon, because the logs' pointers are about to be printed.
	Deliver(key logdir.Key) map[string]Delivery
	// Release comes once the run has ended, and again when this process lets go of the side record. It sees to it that the index gets the run's end.
	// Where no daemon does, it also holds the folder to its limits.
	Release(key logdir.Key, grown logdir.Growth)
	// Hurry shortens every wait for a daemon from now on, and any that has begun. Any goroutine may call it.
	Hurry()
}

// JobHost is the Host of a command that may become a job.
type JobHost interface {
	Host
	// Token returns the token with which the daemon signs its requests to a job, or "" if we have none to check them with.
	Token() string
	// Attach is for a daemon that cannot reach a job's files. It connects to that daemon, again whenever
	// the connection ends, and calls serve with each connection, until detach is called.
	Attach(job history.Run, serve func(io.ReadWriteCloser)) (detach func())
}

// Delivery is what became of a log.
type Delivery struct {
	// Pointer is the best path to it that opens now.
	Pointer string
	// NotIndexed says why the index will not have the log. The reply then says so too.
	NotIndexed string
	// LocalCopy is set if the index has the log, or will have, and the pointer is a copy that only its writer can remove.
	LocalCopy bool
	// Erased is set if the log's subject was erased while it was written.
	Erased bool
}

// notices say where erasure does not reach.
func (d Delivery) notices() []string {
	switch {
	case d.Erased:
		return []string{notSaved(logdir.ErrRemoved)}
	case d.NotIndexed != "":
		return []string{"[spillway: this log is a local file, and not in the store: " + d.NotIndexed + "; erasure does not reach it]"}
	case d.LocalCopy && d.Pointer != "":
		return []string{"[spillway: this pointer is a local copy, which erasure does not reach until this token's next command]"}
	}
	return nil
}

// Caller connects a command to whoever asked for it.
type Caller struct {
	Stdin *os.File
	// Reply is called once. If it fails, the output is saved instead.
	Reply func(Result) error
	// One of these two is set, for a command that leaves processes behind. HandOff starts a process that outlives this one
	// and calls Keep. LetGo says that this one can stay: it comes after the reply, and closes all that was the caller's.
	HandOff func(Leftover) (Kept, error)
	LetGo   func()
	// Echo, if set, is given the first of the merged output while the command runs long. The reply then holds only the rest.
	Echo io.Writer
	// Tail, if set with Echo, shows a text after the echo for now, in place of the last one. The next echo, or the reply, replaces it.
	Tail func(text string)
	// Events may be nil. If it is not, Suspend is called when the command has been suspended by a signal from there.
	Events  <-chan Event
	Suspend func()
}

// Event is something that happened to the caller, and that the command would have met if it ran bare. One field is set.
type Event struct {
	// Signal is one of proc.PassedOn.
	Signal syscall.Signal
	// ReaderGone names a stream that nobody will read any more.
	ReaderGone string
	// Left is set if the caller no longer waits for the reply, and the command is to go on as a job.
	Left bool
}
