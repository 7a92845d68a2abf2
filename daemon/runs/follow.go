package runs

import (
	"io"
	"time"

	"spillway/daemon/api"
	"spillway/spill"
	"spillway/spill/clean"
)

// followPiece is the most of a log that one piece of a followed job's output holds.
const followPiece = 256 << 10

// FollowJob sends all of a job's output from an offset on, as it comes, and then its status once nothing of it runs.
// It moves no session's place. Each piece is a Result that says Running.
func (x *Index) FollowJob(c Caller, in api.JobFollow, send func(api.Result) error) error {
	j, err := x.reachJob(c, in.JobName)
	if err != nil {
		return err
	}
	if in.Offset < 0 {
		return api.InvalidBody.Errorf("offset cannot be negative")
	}
	for at, _ := x.unread(j, "", &in.Offset); ; {
		if j, err = x.awaitGuest(c, x.jobNow(j.project, j.id)); err != nil {
			return err
		}
		piece, next, err := x.nextPiece(j, at)
		if err == nil {
			err = c.Interrupted()
		}
		switch {
		case err != nil:
			return err
		case next != at:
			x.notePiece(j.run, next)
			if err := send(piece); err != nil {
				return err
			}
			at = next
		case j.over():
			result := x.status(j)
			result.Offset = piece.Offset
			return send(result)
		default:
			time.Sleep(jobPoll)
		}
	}
}

func (x *Index) nextPiece(j job, at position) (piece api.Result, next position, err error) {
	all, err := x.openOutputs(j, at, false)
	defer all.close()
	if err != nil || j.run == nil {
		return piece, at, err
	}
	var texts [len(jobStreams)]string
	for i, o := range all {
		fresh := o.fresh()
		isCut := o.from+followPiece < o.exact
		if isCut {
			fresh = io.NewSectionReader(fresh, 0, followPiece)
		}
		text := make([]byte, fresh.Size())
		if _, err := io.ReadFull(fresh, text); err != nil {
			return piece, at, err
		}
		if next[i] = o.end; isCut {
			text = text[:len(text)-clean.Unfinished(text)]
			next[i] = o.from + int64(len(text))
		}
		if texts[i] = string(text); j.run.Run.TTY {
			texts[i] = spill.TerminalText(texts[i])
		}
	}
	piece = spill.StillRunning(j.id)
	piece.Stdout, piece.Stderr, piece.Offset = texts[0]+texts[2], texts[1], new(next.offset())
	return piece, next, nil
}
