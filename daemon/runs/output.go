package runs

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"spillway/spill"
	"spillway/spill/clean"
	"spillway/spill/control"
	"spillway/spill/logdir"
	"spillway/spill/mask"
	"spillway/store"
)

// output is one of a job's streams, as a reader finds it at one moment.
type output struct {
	// text is the log, followed by whatever is new and only the supervisor has. The reader goes on at from.
	text *io.SectionReader
	from int64
	// exact is how far an offset in text is also one in the stream.
	exact int64
	// end and shown are offsets in the stream: that of text's end, and how far the job's first reply went.
	end, shown int64
	pointer    string
	notices    []string
	// hasMasks is set if the notices do not count the log's masks yet.
	hasMasks bool
	file     *os.File
}

// fresh is what the reader has not had.
func (o output) fresh() *io.SectionReader {
	return io.NewSectionReader(o.text, o.from, o.text.Size()-o.from)
}

// earlier is the end of what the reader has had, as far as that can be read.
func (o output) earlier() []byte {
	text := make([]byte, min(o.from, 4<<10))
	n, _ := o.text.ReadAt(text, o.from-int64(len(text)))
	return text[:n]
}

// outputs has one for each of jobStreams. That of a stream with no log is empty.
type outputs [len(jobStreams)]output

func (all *outputs) close() {
	for _, o := range all {
		o.file.Close() // it may be nil
	}
}

func (all *outputs) end() (p position) {
	for i, o := range all {
		p[i] = o.end
	}
	return p
}

// extent returns how far a job's first reply went, and how far its output has come.
func (x *Index) extent(j job) (shown, end position, err error) {
	all, err := x.openOutputs(j, position{math.MaxInt64, math.MaxInt64, math.MaxInt64}, true)
	defer all.close()
	for i, o := range all {
		shown[i] = o.shown
	}
	return shown, all.end(), err
}

// openOutputs returns a job's output for a reader at a position. The caller closes it, even after an error.
// A supervisor that cannot be asked, as in a sandbox that forbids sockets, leaves us what its logs hold.
func (x *Index) openOutputs(j job, from position, peek bool) (all outputs, err error) {
	if j.run == nil {
		for i := range all {
			all[i].text = io.NewSectionReader(joined{}, 0, 0)
		}
		return all, nil
	}
	look := control.Look{From: map[string]int64{}, Peek: peek}
	for i, stream := range jobStreams {
		look.From[stream] = from[i]
	}
	var told control.Response
	if j.lives {
		told, _ = x.ask(j, control.Request{Look: &look})
	}
	for i, stream := range jobStreams {
		o := &all[i]
		log, _ := x.store.Log(j.project, logdir.Name(stream, j.id))
		state, isTold := told.Outputs[stream]
		if o.text = io.NewSectionReader(joined{}, 0, 0); log != nil {
			if err := x.openLogOutput(o, log, from[i]); err != nil {
				return all, err
			}
		}
		switch {
		case !isTold || log != nil && !log.Running():
		case o.file != nil:
			o.addUnsaved(o.file, state, from[i])
		case j.guest != nil && j.guest.writes(j.run, stream):
			o.pointer = state.Path
			o.addUnsaved(guestLog{j.guest, stream}, state, from[i])
		}
		if from[i] != math.MaxInt64 { // a reader never goes back, even if the supervisor could not be asked this time
			o.end = max(o.end, from[i])
		}
	}
	return all, nil
}

func (x *Index) openLogOutput(o *output, log *store.Record, from int64) (err error) {
	if o.file, err = x.OpenVerified(log); logdir.Gone(err) {
		return nil
	} else if err != nil {
		return err
	}
	info, err := o.file.Stat()
	if err != nil {
		return err
	}
	size := info.Size()
	o.text, o.from, o.exact, o.end = io.NewSectionReader(o.file, 0, size), min(from, size), size, size
	o.pointer, o.shown, o.hasMasks = x.pointer(log), log.Log.Shown, log.Running() && log.Log.Masked > 0
	if gap := log.Log.Gap; gap != nil {
		o.from, o.exact, o.end = max(0, min(gap.InLog(from), size)), gap.At, gap.StreamSize(size)
	}
	if log.Log.Dropped > 0 {
		o.notices = append(o.notices, spill.DroppedNotice(log.Log.Dropped, "see the line in the log that stands for them"))
	}
	if log.Running() {
		o.leaveUnfinished()
	} else if log.Log.Masked > 0 {
		o.notices = append(o.notices, mask.Notice(log.Log.Masked))
	}
	return nil
}

// addUnsaved goes by what the supervisor says of a running log.
func (o *output) addUnsaved(log io.ReaderAt, state control.Output, from int64) {
	saved := max(0, state.Saved)
	o.text = io.NewSectionReader(joined{log, saved, state.Unsaved}, 0, saved+int64(len(state.Unsaved)))
	o.from, o.exact, o.end, o.shown, o.hasMasks = min(from, saved), saved, state.End, state.Shown, state.HasMasks
	if state.Stalled != "" {
		o.notices = append(o.notices, fmt.Sprintf("[spillway: the log stops after %d bytes for now, because %.100s; what follows is not in it]", saved, state.Stalled))
	}
	o.leaveUnfinished()
}

// leaveUnfinished leaves a character or an escape sequence for next time if only its first bytes have come.
func (o *output) leaveUnfinished() {
	last := make([]byte, min(clean.MaxUnfinished, o.text.Size()-o.from))
	if _, err := o.text.ReadAt(last, o.text.Size()-int64(len(last))); err == nil {
		part := int64(clean.Unfinished(last))
		o.text, o.end = io.NewSectionReader(o.text, 0, o.text.Size()-part), o.end-part
	}
}

// joined is the first bytes of a log, and then others from memory.
type joined struct {
	log   io.ReaderAt
	saved int64
	rest  []byte
}

func (j joined) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < j.saved {
		if n, err = j.log.ReadAt(p[:min(int64(len(p)), j.saved-offset)], offset); err != nil && (!errors.Is(err, io.EOF) || offset+int64(n) < j.saved) {
			return n, err
		}
	}
	if n += copy(p[n:], j.rest[min(max(0, offset-j.saved), int64(len(j.rest))):]); n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
