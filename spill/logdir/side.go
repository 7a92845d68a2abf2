package logdir

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"spillway/spill/history"
)

const (
	sideDir      = ".pending"
	sideSuffix   = ".json"
	maxSideBytes = 256 << 10
)

// Key finds a run's side record. The order is part of the file's name, so that a listing sorts without opening any.
type Key struct {
	Folder Folder `json:"folder"`
	Order  int64  `json:"order"`
	ID     string `json:"id"`
}

func (k Key) file() string {
	return filepath.Join(sideDir, fmt.Sprintf("%019d-%s%s", k.Order, k.ID, sideSuffix))
}

// Size grows with each change to the side record. It is 0 if that is not there.
func (k Key) Size() int64 {
	info, err := os.Lstat(k.Folder.Path(k.file()))
	if err != nil {
		return 0
	}
	return info.Size()
}

// Pending lists the folder's side records, oldest first: those of runs that are not yet adopted, or not yet over.
func (f Folder) Pending() (keys []Key) {
	entries, _ := os.ReadDir(f.Path(sideDir))
	for _, entry := range entries {
		name, isRecord := strings.CutSuffix(entry.Name(), sideSuffix)
		number, id, _ := strings.Cut(name, "-")
		if order, err := strconv.ParseInt(number, 10, 64); isRecord && err == nil && history.IsID(id) {
			keys = append(keys, Key{f, order, id})
		} else if _, id, isFormat1 := ParseName(name); isRecord && isFormat1 {
			keys = append(keys, Key{f, 0, id})
		}
	}
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.ID, b.ID)) })
	return slices.Compact(keys)
}

// Log is what a side record says of one log.
type Log struct {
	Name string `json:"name"`
	// Dir holds the file, if the side record's own folder does not.
	Dir Folder `json:"dir,omitempty"`
	// Budget is the most of the log that its preview showed.
	Budget int `json:"budget,omitempty"`
	// Shown is how much of a job's log its first reply covered.
	Shown int64 `json:"shown,omitempty"`
	// HasMasks is set from its first mask on. End has their number.
	HasMasks bool `json:"has_masks,omitempty"`
	// Mount is the mount point of the disk that holds Dir.
	Mount string `json:"mount,omitempty"`
	// Provisional is set while its writer may still discard it. The index does not take it until then.
	Provisional bool    `json:"provisional,omitempty"`
	End         *LogEnd `json:"end,omitempty"`
}

// LogEnd is how a log finished.
type LogEnd struct {
	Time   time.Time `json:"time"`
	Masked int       `json:"masked,omitempty"`
	// Dropped counts the bytes of output that the file does not hold.
	Dropped  int64        `json:"dropped,omitempty"`
	Gap      *history.Gap `json:"gap,omitempty"`
	Checksum uint32       `json:"checksum"`
}

// sideLine is one line of a side record's file. It replaces any earlier line about the same run or log.
type sideLine struct {
	Run *history.Run `json:"run,omitempty"`
	Log *Log         `json:"log,omitempty"`
}

// SideRecord is a run and its logs, as their supervisor last described them.
type SideRecord struct {
	Key  Key
	Run  history.Run
	Logs []Log
	// Live is set while a process may still add to the record. Without it, whatever has no End was cut short.
	Live bool

	files []string // what it was read from
}

// FolderOf returns the folder that holds a log's file.
func (s SideRecord) FolderOf(log Log) Folder { return cmp.Or(log.Dir, s.Key.Folder) }

// FinalRun returns the run, with an end if nobody is left to give it one. That end has no exit code, and its time is that of the last write.
func (s SideRecord) FinalRun() history.Run {
	run := s.Run
	if s.Live || run.End != nil {
		return run
	}
	run.End = &history.End{Time: run.Started}
	for _, log := range s.Logs {
		if info, err := s.FolderOf(log).Stat(log.Name); err == nil {
			if run.End.Printed += info.Size(); info.ModTime().After(run.End.Time) {
				run.End.Time = info.ModTime()
			}
		}
	}
	run.End.Duration = run.End.Time.Sub(run.Started)
	return run
}

// Errors of a side record that is there, but says nothing.
var (
	ErrBeingWritten = errors.New("the side record is being written")
	ErrUnreadable   = errors.New("the side record is damaged")
)

// Read returns the side record as it is now.
func (k Key) Read() (SideRecord, error) {
	text, live, err := k.Folder.readLocked(k.file())
	if Gone(err) {
		return k.readFormat1()
	} else if err != nil {
		return SideRecord{}, err
	}
	side := k.parse(text)
	if side.Run.ID != k.ID || side.Run.Order != k.Order {
		return side, ErrUnreadable
	}
	side.Live = live
	return side, nil
}

// readLocked returns a side record's text, and whether a writer holds its lock.
func (f Folder) readLocked(name string) (text []byte, locked bool, err error) {
	file, err := f.open(name, unix.O_RDONLY)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	// A writer creates the file, locks it, writes, and unlocks last. So a file that is not empty
	// has been locked, and one that is then found unlocked has all the text that it will ever have.
	info, err := file.Stat()
	if err != nil {
		return nil, false, err
	}
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock); err != nil {
		return nil, false, err
	}
	if info.Size() == 0 && time.Since(info.ModTime()).Abs() < time.Minute {
		return nil, false, ErrBeingWritten
	}
	text, err = io.ReadAll(io.LimitReader(file, maxSideBytes))
	if err == nil && unlinked(file) { // Shred may have emptied it under us
		err = os.ErrNotExist
	}
	return text, lock.Type != unix.F_UNLCK, err
}

// parse skips a line that is cut short or damaged, and any log that is not the run's own.
func (k Key) parse(text []byte) SideRecord {
	side := SideRecord{Key: k, files: []string{k.file()}}
	for raw := range bytes.Lines(text) {
		var line sideLine
		switch {
		case json.Unmarshal(raw, &line) != nil:
		case line.Run != nil:
			side.Run = *line.Run
		case line.Log != nil:
			if _, run, ok := ParseName(line.Log.Name); ok && run == k.ID {
				side.Logs = slices.DeleteFunc(side.Logs, func(log Log) bool { return log.Name == line.Log.Name })
				side.Logs = append(side.Logs, *line.Log)
			}
		}
	}
	return side
}

// Remove deletes a side record that is no longer needed.
func (s SideRecord) Remove() (err error) {
	for _, name := range s.files {
		err = errors.Join(err, s.Key.Folder.Remove(name, false))
	}
	return err
}

// Shred deletes a side record, and empties it for a writer that has it open. It returns the
// logs that the record listed. No other can follow: see SideWriter.CreateLog.
func (k Key) Shred() (SideRecord, error) {
	file, err := k.Folder.open(k.file(), unix.O_RDWR)
	if err != nil {
		side, _ := k.readFormat1()
		for _, name := range append(k.format1Files(), k.file()) {
			if err := k.Folder.Remove(name, true); err != nil {
				return side, err
			}
		}
		return side, nil
	}
	defer file.Close()
	if err := k.Folder.Remove(k.file(), false); err != nil {
		return SideRecord{}, err
	}
	text, err := io.ReadAll(io.LimitReader(file, maxSideBytes))
	return k.parse(text), errors.Join(err, file.Truncate(0))
}
