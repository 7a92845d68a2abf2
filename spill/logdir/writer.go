package logdir

import (
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"spillway/spill/history"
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

// ChecksumPolynomial is that of the CRC in LogEnd.Checksum.
const ChecksumPolynomial = crc32.Castagnoli

// NewChecksum returns the hash of LogEnd.Checksum.
func NewChecksum() hash.Hash32 { return crc32.New(crc32.MakeTable(ChecksumPolynomial)) }

// Writer appends to one log. No fault stops it taking bytes: once the file can take no more it keeps
// only the tail, in memory, and appends that at the end, or as soon as there is room again for all of it.
type Writer struct {
	// Log is for the side record. Close sets its End.
	Log
	// Folder holds the file.
	Folder Folder

	file   *os.File
	limits history.Limits
	mirror io.Writer
	sum    hash.Hash32
	size   int64

	tail    tail
	stopped error // why bytes go to the tail
	// beforeTail is the size of the file without the tail, and midLine is set if it then ends within a line.
	beforeTail int64
	midLine    bool
	cutOff     bool // the tail did not reach the file either
}

// CreateLog starts a log that no side record lists. mirror is given what the file is given, so that their line numbers agree.
func (f Folder) CreateLog(log Log, limits history.Limits, mirror io.Writer) (*Writer, error) {
	file, err := f.open(log.Name, unix.O_WRONLY|unix.O_APPEND|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return nil, err
	}
	w := &Writer{Log: log, Folder: f, file: file, limits: limits, mirror: mirror, sum: NewChecksum()}
	w.tail.limit = int(min(maxTail, limits.MaxLogBytes/2))
	if spareBytes(limits, file.Fd()) <= 0 {
		return nil, errors.Join(ErrFloor, w.Discard())
	}
	return w, nil
}

// Path is where the file lies.
func (w *Writer) Path() string { return w.Folder.Path(w.Name) }

// Discard closes the log and removes its file.
func (w *Writer) Discard() error { return errors.Join(w.Folder.Remove(w.Name, false), w.file.Close()) }

// Write never fails.
func (w *Writer) Write(p []byte) (int, error) {
	rest := p
	if w.stopped != nil && w.mayResume() {
		kept, _ := w.tail.take()
		rest, w.tail.total, w.stopped = slices.Concat(kept, p), 0, nil
	}
	if w.stopped == nil {
		room, why := w.room()
		n, err := w.append(rest[:max(0, min(int64(len(rest)), room))])
		if n > 0 {
			w.midLine = rest[n-1] != '\n'
		}
		if rest, w.beforeTail = rest[n:], w.size; err != nil {
			w.stopped = err
		} else if len(rest) > 0 {
			w.stopped = why
		}
	}
	w.tail.add(rest)
	return len(p), nil
}

// room returns how many more bytes the file may take before the tail, and what sets that limit.
func (w *Writer) room() (int64, error) {
	underCap := w.limits.MaxLogBytes - int64(w.tail.limit) - markerRoom - w.size
	if spare := spareBytes(w.limits, w.file.Fd()); spare < underCap {
		return spare, ErrFloor
	}
	return underCap, ErrCap
}

// mayResume reports whether the disk has room again, and the tail has lost nothing meanwhile.
func (w *Writer) mayResume() bool {
	if !errors.Is(w.stopped, ErrFloor) || w.tail.total > int64(w.tail.limit) {
		return false
	}
	room, _ := w.room()
	return room > w.tail.total
}

// Unsaved is for a reader that has had the stream up to an offset. It returns the size of the file without the tail, what is new
// in the tail, and the size of the stream. Close changes none of them.
func (w *Writer) Unsaved(from int64) (saved int64, fresh []byte, end int64) {
	if end = w.beforeTail + w.tail.total; from >= end || errors.Is(w.stopped, ErrRemoved) {
		return w.beforeTail, nil, end
	}
	kept, dropped := w.tail.take()
	if skip := from - w.beforeTail - dropped; skip >= 0 {
		return w.beforeTail, slices.Clone(kept[skip:]), end
	}
	return w.beforeTail, slices.Concat(w.marker(dropped), kept), end
}

// Stalled says why the file takes no more for now, or returns nil.
func (w *Writer) Stalled() error { return Cause(w.stopped) }

// marker is the line that stands for dropped bytes, if there are any.
func (w *Writer) marker(dropped int64) (line []byte) {
	if dropped == 0 {
		return nil
	}
	if w.midLine {
		line = []byte("\n")
	}
	return fmt.Appendf(line, "[spillway: %d bytes dropped here, because %v]\n", dropped, Cause(w.stopped))
}

// append checks for removal on both sides of the write. Those who have the file
// open would otherwise read what came after an erasure.
func (w *Writer) append(p []byte) (int, error) {
	if unlinked(w.file) {
		return 0, ErrRemoved
	}
	n, err := w.file.Write(p)
	if unlinked(w.file) {
		_ = w.file.Truncate(0)
		return 0, ErrRemoved
	}
	if n > 0 {
		w.size += int64(n)
		w.sum.Write(p[:n])
		_, _ = w.mirror.Write(p[:n])
	}
	return n, err
}

// Size is the length of the file so far.
func (w *Writer) Size() int64 { return w.size }

// Close appends the tail, and sets End. It does not fsync, which would cost a second a GiB.
func (w *Writer) Close() {
	kept, dropped := w.tail.take()
	marker := w.marker(dropped)
	var gap *history.Gap
	if dropped > 0 {
		gap = &history.Gap{At: w.beforeTail, Dropped: dropped, Marker: int64(len(marker))}
	}
	rest := slices.Concat(marker, kept)
	if n, err := w.append(rest); err != nil {
		w.stopped, w.cutOff = err, true
		dropped += int64(len(rest) - n)
		_, _ = w.mirror.Write(rest[n:])
	}
	w.End = &LogEnd{Time: time.Now(), Dropped: dropped, Gap: gap, Checksum: w.sum.Sum32()}
	w.file.Close()
}

// Loss says, after Close, why the file lacks End.Dropped bytes, and whether they include its end.
func (w *Writer) Loss() (cutOff bool, why error) {
	if w.End.Dropped == 0 && !w.cutOff {
		return false, nil
	}
	return w.cutOff, Cause(w.stopped)
}
