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
func (x *Index) OpenLog(r *store.Record) (*os.File, error) { return x.openAnyCopy(r, x.openOwn) }

// OpenVerified also compares the log with its checksum.
func (x *Index) OpenVerified(r *store.Record) (*os.File, error) {
	return x.openAnyCopy(r, x.OpenOwnVerified)
}

func (x *Index) openOwn(r *store.Record) (*os.File, error) {
	open := func() (*os.File, error) { return x.folder(r).Open(r.Name) }
	file, err := onDiskOf(x, r, needed, open, func(late *os.File) { late.Close() })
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

// OpenOwnVerified is OpenVerified for this host's file, and for no copy of it.
func (x *Index) OpenOwnVerified(r *store.Record) (*os.File, error) {
	file, err := x.openOwn(r)
	if err != nil {
		return nil, err
	}
	if err := x.verify(file, r); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func (x *Index) verify(file *os.File, r *store.Record) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return x.verifyWith(info, r, func() (uint32, error) {
		sum := logdir.NewChecksum()
		_, err := io.Copy(sum, io.NewSectionReader(file, 0, info.Size()))
		return sum.Sum32(), err
	})
}

// verifyWith calls checksum to read a log's file, unless there is nothing to compare that with, or it matched a moment ago.
func (x *Index) verifyWith(info os.FileInfo, r *store.Record, checksum func() (uint32, error)) (err error) {
	if r.Remote() != nil { // it was checked as it was fetched
		return nil
	}
	// A file in a spill_dir is its caller's to edit, so it is held to its checksum only if nobody has written it since.
	intact := r.Log.Checksum == nil || r.Log.External() && info.ModTime().After(r.Updated.Time())
	intact = intact || x.verified.check(r, stampOf(info), x.Now(), func() bool {
		var sum uint32
		sum, err = checksum()
		return err == nil && sum == *r.Log.Checksum
	})
	switch {
	case errors.Is(err, syscall.EIO):
		return x.damaged(r, "the disk cannot read it")
	case err == nil && !intact:
		return x.damaged(r, "it does not match its checksum")
	case intact:
		x.damage.Delete(r.Version) // somebody may have put the file right
	}
	return err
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
	var stamp fileStamp
	if info, err := os.Lstat(x.folder(r).Path(r.Name)); err == nil {
		stamp = stampOf(info)
	}
	x.damage.Store(r.Version, stamp)
	return api.StoreDamaged.Errorf("log %s is damaged: %s; what is left of it is in %s, until `spillway log delete %[1]s`",
		logdir.ID(r.Name), why, x.folder(r).Path(r.Name))
}

// verifiedLogs remembers large logs that matched their checksums a moment ago, so that paging through one reads it once.
type verifiedLogs struct {
	mu     sync.Mutex
	stamps map[uuid.UUID]fileStamp // by version: the file as it was when it matched
	since  time.Time
}

func (v *verifiedLogs) check(r *store.Record, stamp fileStamp, now time.Time, verify func() bool) bool {
	const large, remembered = 4 << 20, 10 * time.Minute
	v.mu.Lock()
	if now.Sub(v.since) > remembered {
		v.stamps, v.since = map[uuid.UUID]fileStamp{}, now
	}
	known := v.stamps[r.Version] == stamp
	v.mu.Unlock()
	if known || stamp.size < large {
		return known || verify()
	}
	if !verify() {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.stamps[r.Version] = stamp
	return true
}
