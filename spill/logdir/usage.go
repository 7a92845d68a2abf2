package logdir

import (
	"encoding/json"
	"errors"
	"io"
	"time"

	"golang.org/x/sys/unix"

	"spillway/spill/history"
)

// usageFile spares the writers of a large folder from listing it after every run. Its first line is
// what Tidy last found, and each later line is what a run has added since. Without it, Tidy is always due.
const usageFile = ".usage"

const (
	// largeFolder is the number of logs and side records from which a folder has a usageFile.
	largeFolder = 200
	// A large folder may be over its total by one part in overshootParts, so that a full one is not listed after every run either.
	overshootParts = 100
	// usageLifetime bounds how long a log in a large folder outlives its age limit.
	usageLifetime = time.Hour
)

// usageLine is a line of usageFile. Only the first has a time.
type usageLine struct {
	Bytes  int64     `json:"bytes"`
	Tidied time.Time `json:"tidied,omitzero"`
}

// Growth is what a run has added to its folder.
type Growth struct {
	// HasLogs is set if it saved any, and Bytes is the size of those in the folder.
	HasLogs bool
	Bytes   int64
	// Turn is set if NextOrder gave it the turn to tidy.
	Turn bool
}

// MayTidy reports whether a run that added this much has to see to the limits.
func (g Growth) MayTidy() bool { return g.HasLogs || g.Turn }

// TidyIfDue counts a run's growth, and calls Tidy unless the folder is large and known to be near enough to its limits.
func (f Folder) TidyIfDue(grown Growth, limits history.Limits, now time.Time, keep string) {
	usage, err := f.addUsage(grown.Bytes)
	isStale := now.Sub(usage.Tidied).Abs() > usageLifetime
	if err != nil || grown.Turn || isStale || usage.Bytes-limits.MaxBytes > limits.MaxBytes/overshootParts {
		f.Tidy(limits, now, keep)
	}
}

// addUsage returns the folder's total with some more bytes, and when it was last tidied. It only appends, so writers need no lock.
func (f Folder) addUsage(bytes int64) (usage usageLine, err error) {
	file, err := f.open(usageFile, unix.O_RDWR|unix.O_APPEND)
	if err != nil {
		return usage, err
	}
	defer file.Close()
	if bytes > 0 {
		if err := json.NewEncoder(file).Encode(usageLine{Bytes: bytes}); err != nil {
			return usage, err
		}
	}
	lines := json.NewDecoder(io.NewSectionReader(file, 0, maxSideBytes))
	for err = lines.Decode(&usage); err == nil; {
		var added usageLine
		err = lines.Decode(&added)
		usage.Bytes += added.Bytes
	}
	if errors.Is(err, io.EOF) {
		return usage, nil
	}
	return usage, err
}

// noteUsage leaves what Tidy has found. If that fails, the next run tidies again.
func (f Folder) noteUsage(usage usageLine) {
	if file, err := f.open(usageFile, unix.O_WRONLY|unix.O_APPEND|unix.O_CREAT|unix.O_EXCL); err == nil {
		defer file.Close()
		_ = json.NewEncoder(file).Encode(usage)
		return
	}
	// Another writer has just tidied too. It may have listed the folder before our run had ended, so the larger total stands.
	if noted, err := f.addUsage(0); err == nil && noted.Bytes < usage.Bytes {
		_, _ = f.addUsage(usage.Bytes - noted.Bytes)
	}
}

// ForgetUsage makes Tidy due. It is for a folder that a daemon looks after, since writers then count nothing.
func (f Folder) ForgetUsage() { _ = f.Remove(usageFile, false) }
