// Package space reads a disk's size from what statfs(2) reports, for the store and for the writers of logs.
package space

import (
	"cmp"

	"golang.org/x/sys/unix"
)

// Free is how many bytes an ordinary user may still write.
func Free(disk *unix.Statfs_t) int64 { return int64(disk.Bavail) * blockBytes(disk) }

// Total is the disk's size in bytes.
func Total(disk *unix.Statfs_t) int64 { return int64(disk.Blocks) * blockBytes(disk) }

// blockBytes is the unit of the counts. Bsize is only the best size for a transfer, which on virtiofs is 256 times as much.
func blockBytes(disk *unix.Statfs_t) int64 { return cmp.Or(disk.Frsize, disk.Bsize) }
