package store

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// The key file is an array of slots. Each holds a random secret and then, while
// a record uses it, a claim: a checksum, the record's revision, and its ref.
// A slot never straddles a disk sector, so it is overwritten whole or not at all.
const (
	slotSize   = 128
	secretSize = 32
	claimSize  = slotSize - secretSize
	// spareSlots are added at a time, with one fsync, so that a create waits for none.
	spareSlots = 1024
	// slotsPerSync keeps each sync of a large removal short, since commits share the disk with it.
	slotsPerSync = 8192
)

// keyring hands out keys that are already durable, and destroys them in place.
type keyring struct {
	file  *os.File
	slots uint32 // belongs to the committer

	mu   sync.Mutex // guards free, to which any removal adds
	free []sealKey
}

func openKeyring(path string) (*keyring, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syncPath(filepath.Dir(path)); err != nil {
		file.Close()
		return nil, err
	}
	return &keyring{file: file}, nil
}

// read maps the key file, because a copy of it would be a third of a start's memory. The caller unmaps the table.
func (k *keyring) read() (slotTable, error) {
	info, err := k.file.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	k.slots = uint32(info.Size() / slotSize)
	return unix.Mmap(int(k.file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED|unix.MAP_POPULATE)
}

// MemoryToOpen estimates, generously, the bytes that the indexes of the store in a folder take.
func MemoryToOpen(dir string) int64 {
	const perRecord = 470
	info, err := os.Stat(filepath.Join(dir, keyFile))
	if err != nil {
		return 0
	}
	return info.Size() / slotSize * perRecord
}

func (k *keyring) take() (sealKey, error) {
	k.mu.Lock()
	exhausted := len(k.free) == 0
	k.mu.Unlock()
	if exhausted {
		fresh := make([]uint32, spareSlots)
		for i := range fresh {
			fresh[i] = k.slots + uint32(i)
		}
		if err := k.renew(fresh); err != nil {
			return sealKey{}, err
		}
		k.slots += spareSlots
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	key := k.free[0]
	k.free = k.free[1:]
	return key, nil
}

// renew overwrites slots with new secrets, which destroys the old, and frees the slots. If it fails it frees none.
func (k *keyring) renew(slots []uint32) error {
	keys := make([]sealKey, 0, len(slots))
	for some := range slices.Chunk(slices.Sorted(slices.Values(slots)), slotsPerSync) {
		for _, slot := range some {
			var image [slotSize]byte
			rand.Read(image[:secretSize])
			keys = append(keys, sealKey{[secretSize]byte(image[:]), slot})
			if _, err := k.file.WriteAt(image[:], int64(slot)*slotSize); err != nil {
				return fmt.Errorf("renew a key: %w", err)
			}
		}
		if err := k.file.Sync(); err != nil {
			return fmt.Errorf("renew keys: %w", err)
		}
	}
	k.putBack(keys)
	return nil
}

// putBack frees keys that have sealed nothing on disk.
func (k *keyring) putBack(keys []sealKey) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.free = append(k.free, keys...)
}

// claim notes a committed record in its slot. Badger drops the end of a damaged
// write-ahead log in silence, and the claim is how the next start finds out.
// It needs no fsync, since a claim that lags only proves less.
func (k *keyring) claim(r *Record) error {
	var image [claimSize]byte
	binary.BigEndian.PutUint64(image[4:], r.Revision)
	copy(image[12:], r.ref())
	binary.BigEndian.PutUint32(image[:], crc32.ChecksumIEEE(image[4:]))
	_, err := k.file.WriteAt(image[:], int64(r.key.slot)*slotSize+secretSize)
	return err
}

// slotTable is the key file's content.
type slotTable []byte

func (t slotTable) key(slot uint32) (sealKey, bool) {
	if int(slot) >= len(t)/slotSize {
		return sealKey{}, false
	}
	return sealKey{[secretSize]byte(t[int(slot)*slotSize:]), slot}, true
}

// claim returns a slot's claim. Its ref is empty unless there is one, and it is intact.
func (t slotTable) claim(slot uint32) (ref []byte, revision uint64) {
	image := t[int(slot)*slotSize+secretSize:][:claimSize]
	if binary.BigEndian.Uint32(image) != crc32.ChecksumIEEE(image[4:]) {
		return nil, 0
	}
	return bytes.TrimRight(image[12:], "\x00"), binary.BigEndian.Uint64(image[4:])
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
