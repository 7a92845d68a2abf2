package logdir

import (
	"encoding/json"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"spillway/spill/history"
)

// SideWriter is a supervisor's hold on its run's side record. It only appends, through a
// descriptor held from the start, so it cannot bring back a record that an erasure has removed.
// A nil SideWriter accepts every call and records nothing.
type SideWriter struct {
	Key Key
	// File carries the lock that marks the record as live. A process that inherits it holds the lock too.
	File *os.File
}

// CreateSideRecord starts the side record of a run.
func (f Folder) CreateSideRecord(run history.Run, limits history.Limits) (*SideWriter, error) {
	w := &SideWriter{Key: Key{f, run.Order, run.ID}}
	var err error
	if w.File, err = f.create(w.Key.file(), unix.O_WRONLY|unix.O_APPEND|unix.O_EXCL); err != nil {
		return nil, err
	}
	if spareBytes(limits, w.File.Fd()) <= 0 {
		err = ErrFloor
	} else if err = unix.FcntlFlock(w.File.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err == nil {
		err = w.NoteRun(run)
	}
	if err != nil {
		w.Close()
		_ = f.Remove(w.Key.file(), false) // a scan clears what this leaves
		return nil, err
	}
	return w, nil
}

// NoteRun records the run's new state.
func (w *SideWriter) NoteRun(run history.Run) error { return w.note(sideLine{Run: &run}) }

// NoteLog records a log's new state.
func (w *SideWriter) NoteLog(log Log) error { return w.note(sideLine{Log: &log}) }

func (w *SideWriter) note(line sideLine) error {
	if w == nil {
		return nil
	}
	text, err := json.Marshal(line)
	if err != nil {
		return err
	}
	_, err = w.File.Write(append(text, '\n'))
	return err
}

// CreateLog lists a log in the side record, and then creates it in dir. An erasure removes the
// record first and the logs that it lists second, so the check at the end leaves no log that it misses.
func (w *SideWriter) CreateLog(dir Folder, log Log, limits history.Limits, mirror io.Writer) (*Writer, error) {
	if w != nil && dir != w.Key.Folder {
		log.Dir, log.Mount = dir, dir.MountPoint()
	}
	if err := w.NoteLog(log); err != nil {
		return nil, err
	}
	// Nothing but the side record leads to another folder, so a power cut must not take it and leave the log.
	if log.Dir != "" {
		if err := errors.Join(w.File.Sync(), Folder(w.Key.Folder.Path(sideDir)).Sync(), w.Key.Folder.Sync()); err != nil {
			return nil, err
		}
	}
	file, err := dir.CreateLog(log, limits, mirror)
	if err != nil {
		return nil, err
	}
	if w.Erased() {
		return nil, errors.Join(ErrRemoved, file.Discard())
	}
	return file, nil
}

// Erased reports whether someone has removed the side record.
func (w *SideWriter) Erased() bool { return w != nil && unlinked(w.File) }

// Close lets go of the record.
func (w *SideWriter) Close() {
	if w != nil {
		w.File.Close()
	}
}
