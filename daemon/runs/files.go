package runs

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/google/uuid"

	"spillway/daemon/api"
	"spillway/spill/logdir"
	"spillway/store"
)

// OpenLog refuses a log whose size has changed since it was finished.
func (x *Index) OpenLog(r *store.Record) (*os.File, error) {
	file, err := x.folder(r).Open(r.Name)
	if errors.Is(err, logdir.ErrUntrusted) {
		return nil, x.damaged(r, "its file is "+logdir.ErrUntrusted.Error())
	} else if err != nil || r.Running() || r.Log.External() {
		return file, err
	}
	info, err := file.Stat()
	if err == nil && info.Size() != r.Bytes {
		err = x.damaged(r, fmt.Sprintf("it is no longer %d bytes long", r.Bytes))
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// OpenVerified also compares the log with its checksum.
func (x *Index) OpenVerified(r *store.Record) (*os.File, error) {
	file, err := x.OpenLog(r)
	if err != nil || r.Log.External() {
		return file, err
	}
	if err := x.verify(file, r); err != nil {
		file.Close()
		return nil, err
	}
	x.damage.Delete(r.Version) // somebody may have put the file right
	return file, nil
}

func (x *Index) verify(file *os.File, r *store.Record) error {
	info, err := file.Stat()
	if err != nil || r.Log.Checksum == nil {
		return err
	}
	intact := x.verified.check(r, info.ModTime(), x.Now(), func() (matches bool) {
		matches, err = matchesChecksum(file, r)
		return matches
	})
	switch {
	case errors.Is(err, syscall.EIO):
		return x.damaged(r, "the disk cannot read it")
	case err == nil && !intact:
		return x.damaged(r, "it does not match its checksum")
	}
	return err
}

func matchesChecksum(file *os.File, r *store.Record) (bool, error) {
	sum := logdir.NewChecksum()
	_, err := io.Copy(sum, io.NewSectionReader(file, 0, r.Bytes))
	return err == nil && sum.Sum32() == *r.Log.Checksum, err
}

// WithLog calls fn with what a log holds now, so a running one is read to a fixed end.
func (x *Index) WithLog(r *store.Record, fn func(*io.SectionReader) error) error {
	file, err := x.OpenVerified(r)
	if logdir.Gone(err) {
		return x.store.NoLog(r.Project)
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return fn(io.NewSectionReader(file, 0, info.Size()))
}

// damaged notes that a log is damaged, for the lists, and returns the error that says so.
func (x *Index) damaged(r *store.Record, why string) error {
	x.damage.Store(r.Version, true)
	return api.StoreDamaged.Errorf("log %s is damaged: %s; what is left of it is in %s, until `spillway log delete %[1]s`",
		logdir.ID(r.Name), why, x.folder(r).Path(r.Name))
}

// verifiedLogs remembers large logs that matched their checksums a moment ago, so that paging through one reads it once.
type verifiedLogs struct {
	mu       sync.Mutex
	modified map[uuid.UUID]time.Time // by version: the file's time when it matched
	since    time.Time
}

func (v *verifiedLogs) check(r *store.Record, modified, now time.Time, verify func() bool) bool {
	const large, remembered = 4 << 20, 10 * time.Minute
	v.mu.Lock()
	if now.Sub(v.since) > remembered {
		v.modified, v.since = map[uuid.UUID]time.Time{}, now
	}
	known := v.modified[r.Version].Equal(modified)
	v.mu.Unlock()
	if known || r.Bytes < large {
		return known || verify()
	}
	if !verify() {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.modified[r.Version] = modified
	return true
}
