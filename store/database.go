package store

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

const (
	// Badger builds a table in a buffer of twice tableBytes, rounded up to a power of two. A compaction holds a dozen
	// of those and a pool keeps eight, so the tables are this small at every level, and a memtable's flush fits one buffer too.
	tableBytes    = 2 << 20
	memtableBytes = 3584 << 10
	valueLogBytes = 16 << 20
	// editsPerTxn keeps a transaction under Badger's limit, 15% of a memtable,
	// given that a value over 1 KiB counts only as a pointer.
	editsPerTxn = 450
)

// database is Badger, tuned for a small footprint and made durable.
type database struct {
	*badger.DB
	dir    *os.File // held open, so that no commit fails for want of a descriptor
	synced []string // the directory's entries when it was last synced

	failure *failure
	readers readers
}

// edit sets a key, or deletes it if value is nil.
type edit struct {
	key, value []byte
	expires    uint64 // Unix seconds; 0 for never
}

func openDatabase(dir string, logger *slog.Logger) (*database, error) {
	failed := newFailure()
	opts := badger.DefaultOptions(dir).
		WithLogger(&badgerLog{failure: failed, logger: logger}).
		WithSyncWrites(true).
		WithDetectConflicts(false). // there is one writer
		WithMetricsEnabled(false).
		WithMemTableSize(memtableBytes).
		WithBaseTableSize(tableBytes).
		WithNumMemtables(2).
		WithNumCompactors(2).
		WithValueThreshold(1 << 10).
		WithValueLogFileSize(valueLogBytes).
		WithCompression(options.None).
		WithBlockCacheSize(0)
	opts.TableSizeMultiplier = 1
	db, err := openBadger(opts)
	// A crash can leave an empty .mem and an empty .vlog. Each fails one Open, which mends it.
	for range 2 {
		if err != nil && strings.Contains(err.Error(), "Create a new file") {
			db, err = openBadger(opts)
		}
	}
	if err != nil {
		return nil, openError(dir, err)
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	d := &database{DB: db, dir: folder, failure: failed}
	d.readers.advance(db.NewTransaction(false))
	return d, nil
}

// Close leaves Badger alone after a failure, since closing writes, and under a read that does not end,
// since closing unmaps its files. The next start reads its write-ahead log.
func (d *database) Close() error {
	if d.failure.err() != nil || !d.readers.close() {
		return d.dir.Close()
	}
	return errors.Join(d.failure.unlessFailed(d.DB.Close), d.dir.Close())
}

func openBadger(opts badger.Options) (db *badger.DB, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a table is unreadable: %s", firstLine(cause))
		}
	}()
	if err := checkTables(opts); err != nil {
		return nil, err
	}
	return badger.Open(opts)
}

// recoverDamage is deferred around reads, because Badger panics on some damaged tables.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged("Badger cannot read a table (%s)", firstLine(cause))
	}
}

// firstLine drops the stack trace that Badger puts in some of its errors.
func firstLine(cause any) string {
	text, _, _ := strings.Cut(strings.TrimSpace(fmt.Sprint(cause)), "\n")
	return text
}

// apply makes edits durable, in order. Up to editsPerTxn of them are atomic. Any error is an ErrFailed.
func (d *database) apply(edits []edit) error {
	err := d.failure.unlessFailed(func() error { return d.commit(edits) })
	if err == nil {
		err = d.syncDir()
	}
	if err != nil {
		return d.failure.set(err)
	}
	d.readers.advance(d.NewTransaction(false))
	return nil
}

func (d *database) commit(edits []edit) error {
	for chunk := range slices.Chunk(edits, editsPerTxn) {
		err := d.Update(func(txn *badger.Txn) error {
			var err error
			for _, e := range chunk {
				if e.value == nil {
					err = errors.Join(err, txn.Delete(e.key))
				} else {
					err = errors.Join(err, txn.SetEntry(&badger.Entry{Key: e.key, Value: e.value, ExpiresAt: e.expires}))
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// maintain runs a compaction or a garbage collection. If the disk fails one, it may have failed a sync.
func (d *database) maintain(work func() error) error {
	err := d.failure.unlessFailed(work)
	if err != nil && errors.Is(machineFault(err.Error()), syscall.EIO) {
		return d.failure.set(err)
	}
	return err
}

// syncDir does what SyncWrites leaves out: it makes the name of a new .mem or .vlog file durable.
func (d *database) syncDir() error {
	if _, err := d.dir.Seek(0, io.SeekStart); err != nil {
		return err
	}
	names, err := d.dir.Readdirnames(-1)
	if err != nil || slices.Equal(names, d.synced) {
		return err
	}
	if err := d.dir.Sync(); err != nil {
		return err
	}
	d.synced = names
	limitReadahead(d.dir.Name(), names)
	return nil
}

func (d *database) view(fn func(*badger.Txn) error) (err error) {
	txn, release, err := d.beginRead()
	if err != nil {
		return err
	}
	defer recoverDamage(&err)
	defer release()
	return fn(txn)
}

func (d *database) beginRead() (txn *badger.Txn, release func(), err error) {
	if err := d.failure.err(); err != nil {
		return nil, nil, err
	}
	return d.readers.acquire()
}

func (d *database) has(key []byte) (bool, error) {
	err := d.view(func(txn *badger.Txn) error {
		_, err := txn.Get(key)
		return err
	})
	if errors.Is(err, badger.ErrKeyNotFound) {
		return false, nil
	}
	return err == nil, err
}

// errStop ends a scan early without failing it.
var errStop = errors.New("stop")

// scan visits the entries under prefix, from prefix+from on. The edit is valid
// only during the call, and its value is empty where Badger cannot read it.
func scan(txn *badger.Txn, prefix []byte, from string, visit func(edit) error) (err error) {
	defer recoverDamage(&err)
	it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
	defer it.Close()
	var buffer []byte
	for it.Seek(append(slices.Clip(prefix), from...)); it.Valid(); it.Next() {
		item := it.Item()
		buffer, _ = item.ValueCopy(buffer[:0])
		if err := visit(edit{item.Key(), buffer, item.ExpiresAt()}); errors.Is(err, errStop) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}
