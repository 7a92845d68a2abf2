package proc

import (
	"os"
	"strings"
	"unsafe"
)

// DetachArguments replaces os.Args with copies, and so must come before any use of them. It returns a function
// that makes ps show a title in their place. A command's text there would match its own `pgrep -f`, and `pkill -f` would kill us.
func DetachArguments() (retitle func(title string)) {
	if os.Args[0] == "" { // an empty string does not tell where it lies
		return func(string) {}
	}
	// Go leaves the strings where the kernel put them: end to end, each with its NUL.
	start, size := unsafe.StringData(os.Args[0]), 0
	for i, arg := range os.Args {
		size += len(arg) + 1
		os.Args[i] = strings.Clone(arg)
	}
	return func(title string) {
		area := unsafe.Slice(start, size)
		clear(area)
		// If the last byte is not NUL, the kernel shows only what comes before the first.
		if copy(area[:size-1], title) < size-1 {
			area[size-1] = ' '
		}
	}
}
