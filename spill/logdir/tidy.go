package logdir

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"spillway/spill/history"
)

// Tidy applies a project's limits to the folder, as the daemon would if one ran. It spares the run with the id keep.
func (f Folder) Tidy(limits history.Limits, now time.Time, keep string) {
	f.ForgetUsage()
	f.LiveJobs()
	keys, cutoff := f.Pending(), now.Add(-limits.MaxAge)
	withLogs, total := f.tidyLogs(keys, limits.MaxBytes, cutoff, keep)
	if len(keys)+len(withLogs) >= largeFolder {
		f.noteUsage(usageLine{Bytes: total, Tidied: now})
	}
	keys = slices.DeleteFunc(keys, func(k Key) bool { return withLogs[k.ID] })

	// Records come oldest first, so there is no need to look at any beyond the first that is within both limits.
	excess, due := len(keys)-history.MaxRunsWithoutLogs, 0
	for due < len(keys) && (due < excess || !keys[due].lastWritten().After(cutoff)) {
		due++
	}
	for _, k := range keys[:due] {
		if k.ID != keep && k.isOverAndHasNoLogs() {
			_, _ = k.Shred() // the next turn tries again
		}
	}
}

// CountSpillDirRun counts a run whose side record must wait for a daemon, since only that record can lead
// an erasure to its log. It reports whether enough have gathered since it last did so to be worth a daemon's start.
func (f Folder) CountSpillDirRun() (enough bool) {
	const runsPerStart = 100
	file, err := f.open(".waiting", unix.O_WRONLY|unix.O_APPEND|unix.O_CREAT)
	if err != nil {
		return false
	}
	defer file.Close()
	_, _ = file.WriteString(".")
	info, err := file.Stat()
	return err == nil && info.Size() >= runsPerStart && file.Truncate(0) == nil
}

// logFile is a log in the folder, with its side record if it still has one.
type logFile struct {
	os.FileInfo
	run string
	key Key
}

// tidyLogs removes the logs that are over the limits, and returns the ids of the runs that have any left, and the size of those logs.
func (f Folder) tidyLogs(keys []Key, maxBytes int64, cutoff time.Time, keep string) (withLogs map[string]bool, total int64) {
	keyOf := map[string]Key{}
	for _, k := range keys {
		keyOf[k.ID] = k
	}
	var logs []*logFile
	for _, name := range f.Names() {
		if info, err := os.Lstat(f.Path(name)); err == nil {
			_, run, _ := ParseName(name)
			logs, total = append(logs, &logFile{info, run, keyOf[run]}), total+info.Size()
		}
	}
	// A log with no side record was adopted by a daemon that has since stopped, so it is older than the others.
	slices.SortFunc(logs, func(a, b *logFile) int {
		return cmp.Or(cmp.Compare(a.key.Order, b.key.Order), a.ModTime().Compare(b.ModTime()))
	})
	removed := map[*logFile]bool{}
	for _, log := range (history.Eviction[*logFile]{
		Excess: total - maxBytes, Size: (*logFile).Size,
		Cutoff: cutoff, Ended: (*logFile).ModTime,
		Removable: func(log *logFile) bool { return log.run != keep && !log.running() },
	}).Pick(slices.Values(logs)) {
		removed[log] = f.Remove(log.Name(), false) == nil
	}
	withLogs = map[string]bool{}
	for _, log := range logs {
		if removed[log] {
			total -= log.Size()
		} else {
			withLogs[log.run] = true
		}
	}
	return withLogs, total
}

func (l *logFile) running() bool {
	if l.key.ID == "" {
		return false
	}
	side, _ := l.key.Read()
	return side.Live && slices.ContainsFunc(side.Logs, func(log Log) bool { return log.Name == l.Name() && log.End == nil })
}

// lastWritten stands for the run's end, and costs less than reading it.
func (k Key) lastWritten() time.Time {
	for _, name := range append([]string{k.file()}, k.format1Files()...) {
		if info, err := os.Lstat(k.Folder.Path(name)); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// isOverAndHasNoLogs is false while a log is left in a spill_dir, because only its side record can lead an erasure there.
func (k Key) isOverAndHasNoLogs() bool {
	side, err := k.Read()
	if err != nil {
		return errors.Is(err, ErrUnreadable)
	}
	return !side.Live && !slices.ContainsFunc(side.Logs, func(log Log) bool {
		_, err := os.Lstat(side.FolderOf(log).Path(log.Name))
		return !Gone(err) || errors.Is(side.FolderOf(log).Away(log.Mount), ErrNotMounted)
	})
}
