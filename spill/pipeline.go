package spill

import (
	"cmp"
	"io"
	"slices"

	"spillway/spill/history"
	"spillway/spill/preview"
)

// pipeline carries a run's sources to their streams, and makes the streams' replies. A source
// is any reader: a command's pipe, a request's body, or a pipe that a background process holds.
type pipeline struct {
	*recorder
	streams []*stream
	pumps   []*pump
}

// addStream returns a stream, and where each of its sources is to write.
func (p *pipeline) addStream(name string, sources int) (*stream, []io.Writer) {
	s := &stream{spec: p.spec, recorder: p.recorder, name: name, sources: sources}
	p.streams = append(p.streams, s)
	inputs := make([]io.Writer, sources)
	for i := range inputs {
		inputs[i] = s.newInput()
	}
	return s, inputs
}

// connect starts copying a source.
func (p *pipeline) connect(source io.Reader, to io.Writer) {
	p.pumps = append(p.pumps, startPump(source, to, p.spec.Serial))
}

// wait returns once every source has ended.
func (p *pipeline) wait() (err error) {
	for _, pump := range p.pumps {
		failed := <-pump.done
		err = cmp.Or(err, failed)
	}
	return err
}

// follow starts saving every stream, however small, and returns the pointers of their live logs.
func (p *pipeline) follow() map[string]Delivery {
	for _, s := range p.streams {
		s.mu.Lock()
		s.save()
		s.mu.Unlock()
	}
	return p.deliver()
}

// replyWhileRunning makes each stream's reply from its output so far. It calls prepare first, while no source writes.
// If the reply has a reader, it notes how far it went, and returns the sum of that.
func (p *pipeline) replyWhileRunning(hasReader bool, prepare func()) (offset int64) {
	for _, s := range p.streams {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.save(); s.masker != nil && !s.over {
			s.peeked = s.masker.Peek()
		}
	}
	prepare()
	p.noteMasks(true)
	p.makeReplies(preview.Options{Unknown: true}, true, p.streams)
	for _, s := range p.streams {
		if log := s.log(); log != nil && hasReader {
			s.saving.toLog.wait()
			if log.Shown = log.Size(); s.whole {
				log.Shown = s.shownWhole()
			}
			p.noteLog(log)
			offset += log.Shown
		}
	}
	return offset
}

// reply closes streams, saves those that do not pass verbatim, and makes their replies. No source may still be read.
// A command can succeed and still have a failure's layout, if its status hides the failure.
func (p *pipeline) reply(layout preview.Options, succeeded bool, streams ...*stream) {
	for _, s := range streams {
		if _, ok := s.verbatim(succeeded); !ok {
			s.save()
		}
		if s.log() != nil && p.run.Job { // a job of background processes must not show this again
			s.log().Shown = s.bytes
		}
	}
	closeLogs(streams)
	p.makeReplies(layout, succeeded, streams)
}

func closeLogs(streams []*stream) {
	for _, s := range streams {
		s.mu.Lock()
		if s.saving != nil {
			s.saving.close()
		}
		s.mu.Unlock()
	}
}

func (p *pipeline) makeReplies(layout preview.Options, succeeded bool, streams []*stream) {
	var deliveries map[string]Delivery
	if slices.ContainsFunc(streams, func(s *stream) bool { return s.log() != nil }) {
		deliveries = p.deliver()
	}
	for _, s := range streams {
		s.makeReply(layout, succeeded, deliveries[s.logName()])
	}
}

// saveUnseen saves the streams that passed verbatim, for when their reply reached nobody.
func (p *pipeline) saveUnseen() {
	for _, s := range p.streams {
		if s.saving == nil && s.bytes > 0 {
			s.save()
			s.saving.close()
		}
	}
}

// finish records the run's end, with the streams' counts.
func (p *pipeline) finish(end history.End) {
	for _, s := range p.streams {
		end.Printed += s.bytes
		end.Shown += int64(len(s.echo.said) + s.echo.passed + len(s.text))
	}
	p.end(end)
}
