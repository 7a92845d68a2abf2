package logdir

import (
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxTail = 1 << 20
	// markerRoom is kept under the cap for the line that stands for what was dropped.
	markerRoom = 200
)

// Why a log holds less than it was given.
var (
	ErrCap     = errors.New("the log reached its size limit")
	ErrFloor   = errors.New("the disk is at its free-space floor")
	ErrRemoved = errors.New("the log was erased or deleted")
)

// NewChecksum returns the hash of End.Checksum.
func NewChecksum() hash.Hash32 { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }

// Writer appends to one log. No fault stops it taking bytes: once the file can
// take no more it keeps only the tail, in memory, and appends that at the end.
type Writer struct {
	Name string
	// Home holds the side record, and Dir the log. Home is empty if no folder would take the record.
	Home, Dir Folder

	file   *os.File
	side   *side
	limits Limits
	mirror io.Writer
	sum    hash.Hash32
	size   int64
	atLine bool // the file is empty or ends a line

	removed atomic.Bool
	tail    tail
	stopped error // why bytes go to the tail
	dropped int64
	cutOff  bool // the tail did not reach the file either
}

// Create starts a log in the folder, or in r.Dir with only its side record here.
// mirror is given what the file is given, so that their line numbers agree.
func (f Folder) Create(name string, r Record, limits Limits, mirror io.Writer) (*Writer, error) {
	w := &Writer{Name: name, Home: f, Dir: f, limits: limits, mirror: mirror, sum: NewChecksum(), atLine: true}
	w.tail.limit = int(min(maxTail, limits.MaxLogBytes/2))
	if r.Dir != "" {
		w.Dir = r.Dir
	}
	var err error
	if f != "" {
		if w.side, err = f.createSide(name, r); err != nil {
			return nil, err
		}
	}
	if w.file, err = w.Dir.open(name, unix.O_WRONLY|unix.O_APPEND|unix.O_CREAT|unix.O_EXCL); err == nil && limits.spare(w.file.Fd()) <= 0 {
		err = errors.Join(ErrFloor, w.Dir.Remove(name, false), w.file.Close())
	}
	if err != nil && w.side != nil {
		_ = f.Forget(name) // a scan clears what this leaves
		w.side.close()
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Write never fails.
func (w *Writer) Write(p []byte) (int, error) {
	rest := p
	if w.stopped == nil {
		room, why := w.limits.MaxLogBytes-int64(w.tail.limit)-markerRoom-w.size, ErrCap
		if spare := w.limits.spare(w.file.Fd()); spare < room {
			room, why = spare, ErrFloor
		}
		n, err := w.append(p[:max(0, min(int64(len(p)), room))])
		if rest = p[n:]; err != nil {
			w.stopped = err
		} else if len(rest) > 0 {
			w.stopped = why
		}
	}
	w.tail.add(rest)
	return len(p), nil
}

// append checks for removal on both sides of the write. Those who have the file
// open would otherwise read what came after an erasure.
func (w *Writer) append(p []byte) (int, error) {
	if w.Removed() {
		return 0, ErrRemoved
	}
	n, err := w.file.Write(p)
	if w.Removed() {
		_ = w.file.Truncate(0)
		return 0, ErrRemoved
	}
	if n > 0 {
		w.size, w.atLine = w.size+int64(n), p[n-1] == '\n'
		w.sum.Write(p[:n])
		_, _ = w.mirror.Write(p[:n])
	}
	return n, err
}

// Removed reports whether the file was unlinked while it was open. It may be called during a Write.
func (w *Writer) Removed() bool {
	var stat unix.Stat_t
	if unix.Fstat(int(w.file.Fd()), &stat) == nil && stat.Nlink == 0 {
		w.removed.Store(true)
	}
	return w.removed.Load()
}

// Size is the length of the file so far.
func (w *Writer) Size() int64 { return w.size }

// BecomeJob records that the command goes on, and how much of this log its reply covered.
func (w *Writer) BecomeJob(shown int64) error { return w.side.note(Record{Job: true, Shown: shown}) }

// AskedToStop reports whether AskToStop was called on this log.
func (w *Writer) AskedToStop() bool { return w.side.askedToStop() }

// Close appends the tail and records the end. It does not fsync, which would cost a second a GiB.
func (w *Writer) Close(end End) {
	rest, dropped := w.tail.take()
	if w.dropped = dropped; dropped > 0 {
		marker := fmt.Sprintf("[spillway: %d bytes dropped here, because %v]\n", dropped, Cause(w.stopped))
		if !w.atLine {
			marker = "\n" + marker
		}
		rest = append([]byte(marker), rest...)
	}
	if n, err := w.append(rest); err != nil {
		w.stopped, w.cutOff = err, true
		w.dropped += int64(len(rest) - n)
		_, _ = w.mirror.Write(rest[n:])
	}
	end.Time, end.Dropped, end.Checksum = time.Now(), end.Dropped+w.dropped, w.sum.Sum32()
	_ = w.side.note(Record{End: &end}) // without it the log is listed as interrupted
	w.file.Close()
	w.side.close()
}

// Loss says, after Close, how many bytes the file lacks and why, and whether they include its end.
func (w *Writer) Loss() (bytes int64, cutOff bool, why error) {
	if w.dropped == 0 && !w.cutOff {
		return 0, false, nil
	}
	return w.dropped, w.cutOff, Cause(w.stopped)
}

// Cause strips the operation and the path from a file error.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
