package fleet

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"spillway/spill/logdir"
	"spillway/store"
)

// The bounds of the cache. A log that is larger than all of it is kept alone, and only while it is being read.
const (
	// The cache takes at most one part in this many of the disk's room, since the host's own logs need that more.
	sharesOfRoom   = 4
	maxCachedBytes = 1 << 30
	maxCachedLogs  = 200
	cachedFor      = 10 * time.Minute
)

// logCache holds logs that were fetched from the bucket. Its files have no names, so nothing of them outlasts the daemon, however that ends.
type logCache struct {
	dir string
	// room tells how many bytes the disk has free above its floor.
	room func() int64

	mu   sync.Mutex
	logs map[uuid.UUID]*cachedLog // by object
	// fetching is the size of the logs that are on their way, for which the disk must have room.
	fetching   int64
	fetchEnded sync.Cond
}

type cachedLog struct {
	record *store.Record
	file   *os.File
	used   time.Time
	// fetched closes once the file is whole, or err is set.
	fetched chan struct{}
	err     error
	// waiting counts the callers that have yet to open the file. Until they have, it is not evicted.
	waiting int
	erased  bool
}

func (l *cachedLog) isIdleFor(d time.Duration) bool { return l.waiting == 0 && time.Since(l.used) >= d }

func newLogCache(dir string, room func() int64) *logCache {
	c := &logCache{dir: dir, room: room, logs: map[uuid.UUID]*cachedLog{}}
	c.fetchEnded.L = &c.mu
	return c
}

// open returns a descriptor of the caller's own. Of many who ask at once, one calls fetch.
func (c *logCache) open(log *store.Record, fetch func(io.Writer) error) (*os.File, error) {
	entry, isNew, err := c.enter(log)
	if err != nil {
		return nil, err
	}
	if isNew {
		entry.err = fetch(entry.file)
		close(entry.fetched)
	}
	<-entry.fetched

	c.mu.Lock()
	defer c.mu.Unlock()
	if isNew {
		c.fetching -= log.Bytes
		c.fetchEnded.Broadcast()
	}
	entry.waiting, entry.used = entry.waiting-1, time.Now()
	if entry.err == nil && !entry.erased {
		return os.Open(fmt.Sprintf("/proc/self/fd/%d", entry.file.Fd()))
	}
	if c.drop(entry); entry.erased {
		return nil, os.ErrNotExist
	}
	return nil, entry.err
}

// enter waits for other fetches if the disk has no room for this one beside them.
func (c *logCache) enter(log *store.Record) (entry *cachedLog, isNew bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		if entry = c.logs[log.Remote().Object.ID]; entry != nil {
			entry.waiting++
			return entry, false, nil
		}
		c.makeRoom(1, log.Bytes, 0)
		if log.Bytes <= (c.room()-c.fetching)/2 { // a fetch can be tried again, while a command's output that finds no room is lost
			entry, err = c.add(log)
			return entry, true, err
		}
		if c.fetching == 0 {
			return nil, false, store.Refuse(store.ErrCapacity, "there is no room to fetch log %s, which may take half of what is above the disk's floor; free some space or lower --min-free", logdir.ID(log.Name))
		}
		c.fetchEnded.Wait()
	}
}

// add makes an empty entry, for the caller to fetch. The caller holds mu.
func (c *logCache) add(log *store.Record) (*cachedLog, error) {
	file, err := os.CreateTemp(c.dir, ".fetched-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	entry := &cachedLog{record: log, file: file, fetched: make(chan struct{}), waiting: 1}
	c.logs[log.Remote().Object.ID] = entry
	c.fetching += log.Bytes
	return entry, nil
}

// makeRoom evicts the logs that were used longest ago, of those that have been idle for a time. Whoever has one open keeps it. The caller holds mu.
func (c *logCache) makeRoom(logs int, bytes int64, idle time.Duration) {
	var held int64
	entries := slices.SortedFunc(maps.Values(c.logs), func(a, b *cachedLog) int { return a.used.Compare(b.used) })
	for _, entry := range entries {
		held += entry.record.Bytes
	}
	mostBytes := min(maxCachedBytes, (c.room()+held)/sharesOfRoom)
	for _, entry := range entries {
		if entry.isIdleFor(idle) && (held+bytes > mostBytes || len(c.logs)+logs > maxCachedLogs) {
			c.drop(entry)
			held -= entry.record.Bytes
		}
	}
}

// drop may be called twice. The caller holds mu.
func (c *logCache) drop(entry *cachedLog) {
	if id := entry.record.Remote().Object.ID; c.logs[id] == entry {
		delete(c.logs, id)
		entry.file.Close()
	}
}

// trim holds the cache to its bounds, of which the disk's room may have shrunk.
func (c *logCache) trim() {
	c.expire(cachedFor)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.makeRoom(0, 0, sweepEvery)
}

// expire evicts the logs that nobody has opened for a while.
func (c *logCache) expire(idle time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, entry := range c.logs {
		if entry.isIdleFor(idle) {
			c.drop(entry)
		}
	}
}

// erase also ends a fetch, and empties the file for those who have it open.
func (c *logCache) erase(selected func(*store.Record) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, entry := range c.logs {
		if selected(entry.record) {
			entry.erased = true
			_ = entry.file.Truncate(0) // it is ours, open for writing, and this takes no space
			c.drop(entry)
		}
	}
}
