package space

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestBlocksAreCountedInFragments(t *testing.T) {
	virtiofs := &unix.Statfs_t{Bsize: 1 << 20, Frsize: 4096, Blocks: 262144, Bavail: 86016}
	if free, total := Free(virtiofs), Total(virtiofs); free != 336<<20 || total != 1<<30 {
		t.Fatalf("%d bytes free of %d, want 336 MiB of 1 GiB", free, total)
	}
}
