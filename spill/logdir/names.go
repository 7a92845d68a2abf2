package logdir

import (
	"slices"
	"strconv"
	"strings"

	"spillway/spill/history"
)

// The streams that a log can hold. Later is what background processes wrote after their command's reply.
const (
	Stdout = "stdout"
	Stderr = "stderr"
	Later  = "later"
	// Reply is a reply that a harness takes from a file. It is no output, and no list shows it.
	Reply = "reply"
)

const stagePrefix = "stage"

// Stage is the stream that a shell line's nth tap takes, counting from 1.
func Stage(n int) string { return stagePrefix + strconv.Itoa(n) }

func isStream(stream string) bool {
	n, _ := strconv.Atoi(strings.TrimPrefix(stream, stagePrefix))
	return slices.Contains([]string{Stdout, Stderr, Later, Reply}, stream) || 0 < n && n < 100 && stream == Stage(n)
}

// Extension is not ".log", which one harness's grep skips.
const Extension = ".txt"

// Name returns the file name of a run's log.
func Name(stream, run string) string { return stream + "_" + run + Extension }

// ID is a log's name without its extension.
func ID(name string) string { return strings.TrimSuffix(name, Extension) }

// ParseName is the inverse of Name.
func ParseName(name string) (stream, run string, ok bool) {
	stream, run, _ = strings.Cut(ID(name), "_")
	return stream, run, name == Name(stream, run) && isStream(stream) && history.IsID(run)
}

// IsName reports whether a file's name is that of a log.
func IsName(name string) bool {
	_, _, ok := ParseName(name)
	return ok
}
