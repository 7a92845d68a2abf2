package daemon

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/google/uuid"

	"spillway/daemon/api"
	"spillway/spill/logdir"
	"spillway/store"
)

func (x *logIndex) removeFile(r *store.Record, shred bool) error {
	err := errors.Join(x.folder(r).Remove(r.Name, shred), x.sideFolder(r).Forget(r.Name))
	if err == nil && shred && x.folder(r) != x.home.Logs(r.Project) {
		// On another disk than the keys, a power cut could bring the file back with nothing to describe it.
		if err = x.folder(r).Sync(); logdir.Gone(err) {
			return nil
		}
	}
	return err
}

// open refuses a log whose size has changed since it was finished.
func (x *logIndex) open(r *store.Record) (*os.File, error) {
	file, err := x.folder(r).Open(r.Name)
	if errors.Is(err, logdir.ErrUntrusted) {
		return nil, x.damaged(r, "its file is "+logdir.ErrUntrusted.Error())
	} else if err != nil || r.Running() || r.Log.External() {
		return file, err
	}
	if info, err := file.Stat(); err != nil || info.Size() != r.Bytes {
		file.Close()
		return nil, x.damaged(r, fmt.Sprintf("it is no longer %d bytes long", r.Bytes))
	}
	return file, nil
}

// verdicts remembers large logs that matched their checksums a moment ago, so that paging through one reads it once.
type verdicts struct {
	mu       sync.Mutex
	verified map[uuid.UUID]time.Time // by version: the file's time then
	since    time.Time
}

const verdictsHoldFor = 10 * time.Minute

func (v *verdicts) check(r *store.Record, modified time.Time, verify func() bool) bool {
	const large = 4 << 20
	v.mu.Lock()
	if time.Since(v.since) > verdictsHoldFor {
		v.verified, v.since = map[uuid.UUID]time.Time{}, time.Now()
	}
	known := v.verified[r.Version].Equal(modified)
	v.mu.Unlock()
	if known || r.Bytes < large {
		return known || verify()
	}
	if !verify() {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.verified[r.Version] = modified
	return true
}

// openVerified also compares the log with its checksum.
func (x *logIndex) openVerified(r *store.Record) (*os.File, error) {
	file, err := x.open(r)
	if err != nil || r.Log.Checksum == nil || r.Log.External() {
		return file, err
	}
	matches := func() bool {
		sum := logdir.NewChecksum()
		_, err := io.Copy(sum, io.NewSectionReader(file, 0, r.Bytes))
		return err == nil && sum.Sum32() == *r.Log.Checksum
	}
	if info, err := file.Stat(); err != nil || !x.verdicts.check(r, info.ModTime(), matches) {
		file.Close()
		return nil, x.damaged(r, "it does not match its checksum")
	}
	return file, nil
}

func (x *logIndex) damaged(r *store.Record, why string) error {
	return refuse(api.StoreDamaged, "log %s is damaged: %s; what is left of it is in %s, until `spillway log delete %[1]s`",
		logdir.ID(r.Name), why, x.folder(r).Path(r.Name))
}
