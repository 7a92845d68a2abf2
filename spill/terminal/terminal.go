// Package terminal gives a command a pseudo-terminal, and plays the part of the person's side of it: the keyboard and the screen.
package terminal

import (
	"errors"
	"os"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// The terminal's size, and its name for TERM.
const (
	Columns = 120
	Rows    = 40
	Type    = "xterm-256color"
)

// Open returns our end of a new terminal, which takes deadlines, and the command's.
// The terminal echoes only the end of a typed line, because all that it prints is saved, and what is typed must not be.
func Open() (ours, theirs *os.File, err error) {
	blocking, theirs, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	if err := configure(theirs); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return os.NewFile(uintptr(fd), "terminal"), theirs, nil
}

func configure(theirs *os.File) error {
	modes, err := unix.IoctlGetTermios(int(theirs.Fd()), unix.TCGETS)
	if err != nil {
		return err
	}
	modes.Lflag = modes.Lflag&^unix.ECHO | unix.ECHONL
	modes.Iflag |= unix.IUTF8
	if err := unix.IoctlSetTermios(int(theirs.Fd()), unix.TCSETS, modes); err != nil {
		return err
	}
	return pty.Setsize(theirs, &pty.Winsize{Rows: Rows, Cols: Columns})
}

// State is what the command has made of its terminal.
type State struct {
	// ByLine is set while the kernel collects what is typed into lines. A line editor or a full-screen program takes each key.
	ByLine bool
	// Foreground is the process group that the keyboard's signals go to.
	Foreground int
}

// StateOf takes our end of a terminal.
func StateOf(ours *os.File) (state State) {
	if conn, err := ours.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { // a closed terminal has no state
			modes, err := unix.IoctlGetTermios(int(fd), unix.TCGETS)
			state.ByLine = err == nil && modes.Lflag&unix.ICANON != 0
			group, _ := unix.IoctlGetUint32(int(fd), unix.TIOCGPGRP)
			state.Foreground = int(group)
		})
	}
	return state
}
