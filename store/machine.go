package store

import (
	"fmt"
	"strings"
	"syscall"
)

// machineFaults are the errors that say nothing about what the store's files hold, each with its remedy.
var machineFaults = []struct {
	errno  syscall.Errno
	remedy string
}{
	{syscall.EFBIG, "raise the limit on a file's size (ulimit -f) to 64 MiB or more"},
	{syscall.ENOSPC, "free some space, or some inodes"},
	{syscall.EDQUOT, "free some space, or raise the quota"},
	{syscall.ENFILE, "close some files, or raise fs.file-max"}, // before EMFILE, whose text starts its own
	{syscall.EMFILE, "raise the limit on open files (ulimit -n)"},
	{syscall.ENOMEM, "free some memory, or raise the limit on it (ulimit -v)"},
	{syscall.EROFS, "mount the disk for writing"},
	{syscall.EACCES, "give this user the data directory and all that is in it"},
	{syscall.EPERM, "give this user the data directory and all that is in it"},
	{syscall.EWOULDBLOCK, "stop the other process that has locked it"},
	{syscall.ENOLCK, "use a file system that has locks"},
	{syscall.ENODEV, "use a file system that has mmap"},
	{syscall.ENOSYS, "use a file system that has locks and mmap"},
	{syscall.EOPNOTSUPP, "use a file system that has locks and mmap"},
	{syscall.ESTALE, "mount the disk again"},
	{syscall.ENOTCONN, "mount the disk again"},
	{syscall.EIO, "check the disk, and the kernel's log"},
}

// machineFault finds such an error in one of Badger's, which keep only the text of their causes. It is nil if there is none.
func machineFault(text string) error {
	for _, fault := range machineFaults {
		if strings.Contains(text, fault.errno.Error()) {
			return fmt.Errorf("%w: %s", fault.errno, fault.remedy)
		}
	}
	return nil
}

// openError says why Badger cannot open dir. It is damage only if the machine is not at fault.
func openError(dir string, cause error) error {
	if fault := machineFault(strings.ReplaceAll(cause.Error(), dir, "")); fault != nil {
		return fmt.Errorf("cannot open the store in %s: %w", dir, fault)
	}
	return damaged("Badger cannot open %s (%s)", dir, firstLine(cause))
}
