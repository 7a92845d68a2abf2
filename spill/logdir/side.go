package logdir

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	sideSuffix   = ".json"
	maxSideBytes = 64 << 10
)

// Record describes a log. On disk it is a few JSON lines, each laid over those
// before. It is only appended to, through a descriptor held from the start, so
// a writer cannot bring back a record that an erasure has unlinked.
type Record struct {
	Subject string    `json:"subject,omitempty"`
	Command string    `json:"command,omitempty"`
	Cwd     string    `json:"cwd,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// Budget is the most of the log that its preview showed.
	Budget int `json:"budget,omitempty"`
	// Dir holds the log, if the caller chose a folder. Otherwise it is beside the record.
	Dir Folder `json:"dir,omitempty"`
	// Job is set when the command goes on after its reply, which covered Shown bytes.
	Job   bool  `json:"job,omitempty"`
	Shown int64 `json:"shown,omitempty"`
	End   *End  `json:"end,omitempty"`
}

// End is how a log finished.
type End struct {
	Time     time.Time `json:"time"`
	ExitCode *int      `json:"exit_code,omitempty"`
	TimedOut bool      `json:"timed_out,omitempty"`
	Masked   int       `json:"masked,omitempty"`
	Dropped  int64     `json:"dropped,omitempty"`
	Checksum uint32    `json:"checksum"`
}

func sideName(name string) string { return filepath.Join(sideDir, name+sideSuffix) }

// side is a writer's hold on its side record. A nil one takes notes and keeps none.
type side struct {
	file    *os.File
	written int64
}

func (f Folder) createSide(name string, r Record) (*side, error) {
	if err := f.Make(); err != nil {
		return nil, err
	}
	file, err := f.open(sideName(name), unix.O_WRONLY|unix.O_APPEND|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return nil, err
	}
	s := &side{file: file}
	if err = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err == nil {
		err = s.note(r)
	}
	if err != nil {
		return nil, errors.Join(err, f.Forget(name), file.Close())
	}
	return s, nil
}

func (s *side) note(r Record) error {
	if s == nil {
		return nil
	}
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	n, err := s.file.Write(append(line, '\n'))
	s.written += int64(n)
	return err
}

func (s *side) close() {
	if s != nil {
		s.file.Close()
	}
}

// Pending lists the logs that have a side record: those not yet adopted, and those still running.
func (f Folder) Pending() []string { return f.names(sideDir, sideSuffix) }

// ErrBeingWritten means that a side record was created a moment ago, and is still empty.
var ErrBeingWritten = errors.New("the side record is being written")

// Describe reads a log's side record, and reports whether its writer still runs.
// A record with no End and no writer belongs to a supervisor that was killed.
func (f Folder) Describe(name string) (r Record, running bool, err error) {
	file, err := f.open(sideName(name), unix.O_RDONLY)
	if err != nil {
		return r, false, err
	}
	defer file.Close()
	// The writer locks, writes, and unlocks last. Reading on both sides of the
	// test tells a writer that has just begun or just ended from a dead one.
	r = readRecord(file)
	begun := !r.Started.IsZero()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock); err != nil {
		return r, false, err
	}
	if !begun {
		if info, err := file.Stat(); err == nil && time.Since(info.ModTime()) < time.Minute {
			return r, false, ErrBeingWritten
		}
		return r, false, ErrUntrusted
	}
	if again := readRecord(file); !again.Started.IsZero() { // Forget may have emptied it meanwhile
		r = again
	}
	return r, lock.Type != unix.F_UNLCK && r.End == nil, nil
}

// readRecord stops at a line that is cut short or damaged.
func readRecord(file *os.File) (r Record) {
	lines := json.NewDecoder(io.NewSectionReader(file, 0, maxSideBytes))
	for next := r; lines.Decode(&next) == nil; {
		r = next
	}
	return r
}

// Forget removes a log's side record, if it is there.
func (f Folder) Forget(name string) error { return f.Remove(sideName(name), true) }

// AskToStop asks a job's supervisor to stop its command. It goes through the
// side record because a pid from there could name any process, in any namespace.
func (f Folder) AskToStop(name string) error {
	file, err := f.open(sideName(name), unix.O_WRONLY|unix.O_APPEND)
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n")
	return errors.Join(err, file.Close())
}

// askedToStop reports whether anyone else has appended to the record.
func (s *side) askedToStop() bool {
	if s == nil {
		return false
	}
	info, err := s.file.Stat()
	return err == nil && info.Size() > s.written
}
