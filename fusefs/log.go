package fusefs

import (
	"fmt"
	"os"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"spillway/store"
)

// probePassthrough finds out whether the kernel will read files for us, which takes CAP_SYS_ADMIN and Linux 6.9.
func (fs *fileSystem) probePassthrough() bool {
	file, err := os.Open("/proc/self/exe")
	if err != nil {
		return false
	}
	defer file.Close()
	id, errno := fs.server.RegisterBackingFd(&fuse.BackingMap{Fd: int32(file.Fd())})
	return errno == 0 && fs.server.UnregisterBackingFd(id) == 0
}

func (fs *fileSystem) openLog(r *store.Record) (*openFile, error) {
	file, err := fs.source.OpenLog(r)
	if err != nil {
		return nil, err
	}
	opened := &openFile{log: file}
	if id, errno := fs.server.RegisterBackingFd(&fuse.BackingMap{Fd: int32(file.Fd())}); errno == 0 {
		opened.backingID = id
	}
	return opened, nil
}

func (fs *fileSystem) close(f *openFile) {
	if f.backingID != 0 {
		_ = fs.server.UnregisterBackingFd(f.backingID)
	}
	if f.log != nil {
		f.log.Close()
	}
}

// statLog asks the file of a running log, which is ahead of the index.
func (fs *fileSystem) statLog(n *node) (size int64, modified time.Time) {
	var info os.FileInfo
	if n.open != nil {
		info, _ = n.open.log.Stat()
	} else if file, err := fs.source.OpenLog(n.record); err == nil {
		info, _ = file.Stat()
		file.Close()
	}
	if info == nil {
		return 0, n.record.Created.Time()
	}
	return info.Size(), info.ModTime()
}

// cutOff ends an erased file for those who have it open. A log may have been
// unlinked long ago, and the kernel may be reading it without us, so only
// truncating it through our descriptor reaches them.
func (f *openFile) cutOff() error {
	f.content = nil
	if f.log == nil {
		return nil
	}
	return os.Truncate(fmt.Sprintf("/proc/self/fd/%d", f.log.Fd()), 0)
}
