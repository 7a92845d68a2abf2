package home

import (
	"os"
	"path/filepath"
	"strings"
)

// EphemeralPrefix starts the name of the temp folder that holds an ephemeral daemon's data directory.
const EphemeralPrefix = "spillway-ephemeral-"

// Ephemeral reports whether the directory goes when its daemon does.
func (d Dir) Ephemeral() bool {
	return strings.HasPrefix(filepath.Base(filepath.Dir(string(d))), EphemeralPrefix)
}

// Ended reports whether the directory is ephemeral and its daemon is gone, so that nothing would remove what is written there.
func (d Dir) Ended() bool {
	if !d.Ephemeral() {
		return false
	}
	_, held := d.Holder()
	return !held
}

// EphemeralLink lies beside a socket, and points to the temp folder of the ephemeral daemon that listens there.
func EphemeralLink(socket string) string { return socket + ".data" }

// Serving returns the directory of the ephemeral daemon that stands in for d's on a socket, or else d.
func (d Dir) Serving(socket string) Dir {
	if socket == "" {
		socket, _ = d.DefaultSocket(false)
	}
	if info, err := os.Lstat(EphemeralLink(socket)); err != nil || !ours(info) {
		return d
	}
	target, _ := os.Readlink(EphemeralLink(socket))
	if _, held := Dir(target).Holder(); held {
		return Dir(target)
	}
	return d
}
