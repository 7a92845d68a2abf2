package spill

import (
	"errors"
	"os"

	"spillway/spill/history"
	"spillway/spill/logdir"
)

// Leftover is what a command leaves when background processes still hold its pipes.
type Leftover struct {
	Run history.Run
	// Side is the run's side record, or nil if it has none.
	Side  *logdir.SideWriter
	Pipes []*os.File
}

// handOff gives the pipes to a process that outlives this one. It returns the pointer of their log, and the notices that name it.
func (r *recorder) handOff(pipes []*os.File, to func(Leftover) (Delivery, error)) (pointer string, notices []string) {
	const prefix = "[spillway: a background process is still running; "
	r.recordAnywhere()
	d, err := to(Leftover{r.run, r.side, pipes})
	switch {
	case err != nil:
		return "", []string{prefix + "its output cannot be taken: " + err.Error() + "]"}
	case d.Pointer == "":
		return "", []string{prefix + "its later output is not saved]"}
	}
	return d.Pointer, append([]string{prefix + "its later output goes to " + d.Pointer + "]"}, d.notices()...)
}

// Drain copies a command's leftover pipes into one more log of its run, until the last closes.
// It first calls ready with what became of the log.
func Drain(left Leftover, spec Spec, host Host, ready func(Delivery)) {
	p := &pipeline{recorder: newRecorder(spec, host, left.Run.Cwd)}
	defer p.close()
	if p.run, p.side = left.Run, left.Side; p.side == nil {
		p.notRecorded = errors.New("no folder took the record of its command")
	}
	s, inputs := p.addStream(logdir.Later, len(left.Pipes))
	ready(p.follow()[s.logName()])
	// Holding a directory would keep its disk from being unmounted for as long as a server runs.
	_ = os.Chdir("/")
	for i, pipe := range left.Pipes {
		p.connect(pipe, inputs[i])
	}
	_ = p.wait() // a pipe cannot fail
	s.endInputs()
	closeLogs(p.streams)
}
