package fusefs

import (
	"fmt"
	"os"

	"spillway/store"
)

// Abandon drops the cached bytes of open files, which no later daemon's erasure could reach.
func (m *Mount) Abandon() {
	var open []uint64
	m.fs.mu.Lock()
	for id, n := range m.fs.nodes {
		if n.open != nil {
			n.markErased()
			open = append(open, id)
		}
	}
	m.fs.mu.Unlock()
	for _, id := range open {
		m.fs.server.InodeNotify(id, 0, 0)
	}
}

// markErased fails every read that comes to us from now on, and those that wait for a fetch.
func (n *node) markErased() {
	n.erased = true
	if n.open != nil && n.open.fetch != nil {
		n.open.fetch.end(nil, errCutOff)
		n.open.fetch = nil
	}
}

// erase marks the versions that an erasure selects. The caller holds mu. Reaching the
// readers who do not come to us takes I/O, so only the erasure itself waits for that.
func (fs *fileSystem) erase(change store.Change) {
	var inodes []uint64
	logs := map[uint64]*node{}
	for id, n := range fs.nodes {
		if n.record == nil || !change.Erased(n.record) {
			continue
		}
		n.markErased()
		inodes = append(inodes, id)
		if n.open != nil && n.open.log != nil {
			n.open.handles++ // keeps the descriptor open
			logs[id] = n
		}
	}
	change.CutOffs.Go(func() {
		for id, n := range logs {
			fs.truncateLog(id, n)
		}
		for _, id := range inodes {
			fs.server.InodeNotify(id, 0, 0)
		}
	})
}

// truncateLog ends an erased log for those who have it open, and gives back the handle that erase took. The log may have been
// unlinked long ago, and the kernel may be reading it without us, so only truncating it through our descriptor reaches them.
func (fs *fileSystem) truncateLog(id uint64, n *node) {
	if err := os.Truncate(fmt.Sprintf("/proc/self/fd/%d", n.open.log.Fd()), 0); err != nil {
		fs.logger.Error("cannot cut off a reader of an erased log", "error", err)
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.release(id, n)
}
