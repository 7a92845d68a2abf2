package supervisor

import (
	"encoding/gob"
	"encoding/json"

	"spillway/spill"
	"spillway/spill/history"
	"spillway/spill/logdir"
	"spillway/spill/proc"
)

// This file is what a supervisor's own process and its parent say to each other. The parent sends one order, and
// then any spill.Event. The process sends reports, of which the last is its answer. All are gobs, because
// arguments and output need not be UTF-8.

// The two pipes take the places of the standard outputs, because the descriptors from 3 up are the command's to inherit.
const (
	reportFD = 1 + iota
	orderFD
	firstExtraFD
)

type order struct {
	Task
	// A gob leaves out a pointer to false, so these two settings travel beside their request.
	Spills, Redacts bool
	Tethered        bool
	// Echoes and Tails say that the parent's spill.Caller has an Echo, and a Tail.
	Echoes, Tails bool
	// Keep, if set, is what to do in place of running the command.
	Keep *keepOrder
}

// keepOrder is a spill.Leftover. Its pipes, and then its side record if it has one, are the extra descriptors.
type keepOrder struct {
	Run       history.Run
	Side      *logdir.Key
	Pipes     int
	Survivors proc.Survivors
}

// reportKind says which part of the parent's spill.Caller a report is for.
type reportKind int

const (
	answerReport reportKind = iota
	echoReport
	tailReport
	suspendReport
	// A long reply comes ahead of its answer: first its sizes, and then each stream in pieces.
	sizesReport
	stdoutReport
	stderrReport
)

type report struct {
	Kind reportKind
	// Text is an echo, a tail or a piece of a stream.
	Text string
	// StdoutSize and StderrSize are a sizesReport's. The other fields are those of an answer.
	StdoutSize, StderrSize int

	Result spill.Result
	// Pointers is the fields of Result that hold pointers, as JSON, because a gob would also leave out one to 0.
	Pointers []byte
	Kept     spill.Kept
	Error    string
	Refused  bool
}

func (o order) write(to *gob.Encoder) error {
	o.Spills, o.Redacts = o.Spec.Spills(), o.Spec.Redacts()
	return to.Encode(o)
}

func readOrder(from *gob.Decoder) (o order, err error) {
	err = from.Decode(&o)
	o.Spec.Spill, o.Spec.Redact = new(o.Spills), new(o.Redacts)
	return o, err
}

func (r *report) pointerFields() []any {
	return []any{&r.Result.Stages, &r.Result.Matched, &r.Result.Offset}
}

func (r report) write(to *gob.Encoder) error {
	r.Pointers, _ = json.Marshal(r.pointerFields()) // the types always encode
	r.Result.Stages = nil
	return to.Encode(r)
}

// pieceSize is the most of a reply that one report holds, because both ends copy a gob whole.
const pieceSize = 128 << 10

// writeAnswer is write for a report whose Result may be long.
func (r report) writeAnswer(to *gob.Encoder) error {
	stdout, stderr := r.Result.Stdout, r.Result.Stderr
	if len(stdout)+len(stderr) <= pieceSize {
		return r.write(to)
	}
	if err := (report{Kind: sizesReport, StdoutSize: len(stdout), StderrSize: len(stderr)}).write(to); err != nil {
		return err
	}
	for kind, text := range map[reportKind]string{stdoutReport: stdout, stderrReport: stderr} {
		for at := 0; at < len(text); at += pieceSize {
			if err := (report{Kind: kind, Text: text[at:min(len(text), at+pieceSize)]}).write(to); err != nil {
				return err
			}
		}
	}
	r.Result.Stdout, r.Result.Stderr = "", ""
	return r.write(to)
}

func readReport(from *gob.Decoder) (r report, err error) {
	if err = from.Decode(&r); err == nil {
		err = json.Unmarshal(r.Pointers, new(r.pointerFields()))
	}
	return r, err
}
