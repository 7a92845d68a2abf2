package logdir

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"spillway/spill/history"
)

// In format 1, each log had a side record of its own, which repeated what there was to say of
// the command. A data directory may hold some that were never adopted, or whose job still runs.

// format1Record is a few JSON lines, each laid over those before.
type format1Record struct {
	Subject string    `json:"subject"`
	Command string    `json:"command"`
	Cwd     string    `json:"cwd"`
	Started time.Time `json:"started"`
	Job     bool      `json:"job"`
	Dir     Folder    `json:"dir"`
	Budget  int       `json:"budget"`
	Shown   int64     `json:"shown"`
	End     *struct {
		LogEnd
		ExitCode *int `json:"exit_code"`
		TimedOut bool `json:"timed_out"`
	} `json:"end"`
}

// format1Files has stdout first, because its record is the one that says whether a job has ended.
func (k Key) format1Files() (files []string) {
	for _, stream := range []string{Stdout, Stderr, Later} {
		files = append(files, filepath.Join(sideDir, Name(stream, k.ID)+sideSuffix))
	}
	return files
}

// readFormat1 joins the side records of a run's logs into one.
func (k Key) readFormat1() (SideRecord, error) {
	side := SideRecord{Key: k}
	for _, file := range k.format1Files() {
		text, live, err := k.Folder.readLocked(file)
		if Gone(err) {
			continue
		} else if err != nil {
			return side, err
		}
		var r format1Record
		for line := range bytes.Lines(text) {
			_ = json.Unmarshal(line, &r) // a line may be empty, or cut short
		}
		if !r.Started.IsZero() {
			side.addFormat1(file, r, bytes.Contains(text, []byte("\n\n")))
			side.Live = side.Live || live
		} else if len(side.files) == 0 {
			return side, ErrUnreadable
		}
	}
	if len(side.files) == 0 {
		return side, os.ErrNotExist
	}
	return side, nil
}

// stopFormat1 asks a job that a supervisor of format 1 still runs to stop. That watches its side record for an empty line.
func (k Key) stopFormat1() (asked bool) {
	file, err := k.Folder.open(k.format1Files()[0], unix.O_WRONLY|unix.O_APPEND)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = file.WriteString("\n")
	return err == nil
}

func (s *SideRecord) addFormat1(file string, r format1Record, askedToStop bool) {
	if len(s.files) == 0 {
		s.Run = history.Run{ID: s.Key.ID, Order: r.Started.UnixNano(), Subject: r.Subject, Command: r.Command, Cwd: r.Cwd, Started: r.Started, Job: r.Job}
		s.Run.Unlisted = strings.HasPrefix(filepath.Base(file), Later)
		if end := r.End; end != nil {
			s.Run.End = &history.End{Time: end.Time, Duration: end.Time.Sub(r.Started), ExitCode: end.ExitCode, TimedOut: end.TimedOut, Killed: askedToStop}
		}
	}
	log := Log{Name: filepath.Base(file[:len(file)-len(sideSuffix)]), Dir: r.Dir, Budget: r.Budget, Shown: r.Shown}
	if r.End != nil {
		log.End = &r.End.LogEnd
		if info, err := s.FolderOf(log).Stat(log.Name); err == nil && s.Run.End != nil {
			s.Run.End.CountFormat1Log(info.Size()+r.End.Dropped, r.Budget)
		}
	}
	s.files, s.Logs = append(s.files, file), append(s.Logs, log)
}
