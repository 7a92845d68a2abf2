package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// limitReadahead turns readahead off for the files that Badger appends to through mmap.
// With readahead, ext4 and XFS cache them in large blocks of pages (folios), and a sync
// writes a whole block for a change of a few KiB. Puts then write seven times the bytes,
// and a single put takes about 1.7 times as long. Badger has no such option, so its
// mappings are found in /proc. Failing only costs speed.
func limitReadahead(dir string, names []string) {
	appended := map[string]bool{}
	for _, extension := range []string{".mem", ".vlog"} {
		others := func(name string) bool { return filepath.Ext(name) != extension }
		if files := slices.DeleteFunc(slices.Clone(names), others); len(files) > 0 {
			appended[slices.Max(files)] = true
		}
	}
	dir, _ = filepath.EvalSymlinks(dir)
	mappings, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(mappings)) {
		var start, end uintptr
		if _, name, _ := strings.Cut(strings.TrimSpace(line), " "+dir+"/"); appended[name] {
			if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err == nil {
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_RANDOM)
			}
		}
	}
}
