package runs

import (
	"os"
	"syscall"
)

// fileStamp differs once a file has been written or replaced, even by a program that puts its modification time back.
type fileStamp struct {
	inode   uint64
	size    int64
	changed syscall.Timespec
}

func stampOf(info os.FileInfo) fileStamp {
	stamp := fileStamp{size: info.Size()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		stamp.inode, stamp.changed = stat.Ino, stat.Ctim
	}
	return stamp
}
