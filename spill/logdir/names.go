package logdir

import (
	"slices"
	"strings"

	"spillway/spill/history"
)

// The streams that a log can hold. Later is what background processes wrote after their command's reply.
const (
	Stdout = "stdout"
	Stderr = "stderr"
	Later  = "later"
)

// Extension is not ".log", which one harness's grep skips.
const Extension = ".txt"

// Name returns the file name of a run's log.
func Name(stream, run string) string { return stream + "_" + run + Extension }

// ID is a log's name without its extension.
func ID(name string) string { return strings.TrimSuffix(name, Extension) }

// ParseName is the inverse of Name.
func ParseName(name string) (stream, run string, ok bool) {
	stream, run, _ = strings.Cut(ID(name), "_")
	return stream, run, name == Name(stream, run) && slices.Contains([]string{Stdout, Stderr, Later}, stream) && history.IsID(run)
}

// IsName reports whether a file's name is that of a log.
func IsName(name string) bool {
	_, _, ok := ParseName(name)
	return ok
}
