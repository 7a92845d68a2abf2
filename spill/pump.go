package spill

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	firstRead = 32 << 10
	bulkRead  = 256 << 10
	bulkPipe  = 1 << 20
	// lingerFor lets a straggler, such as the tee of a process substitution, finish into the reply.
	lingerFor = 150 * time.Millisecond
)

// copyStream is io.Copy for a writer that cannot fail. It takes a large buffer and a
// large pipe only for bulk output, since all of a user's pipes share one allowance.
func copyStream(to io.Writer, from io.Reader) error {
	buffer := make([]byte, firstRead)
	for {
		n, err := from.Read(buffer)
		_, _ = to.Write(buffer[:n])
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if n == firstRead && len(buffer) == firstRead {
			buffer = make([]byte, bulkRead)
			if pipe, ok := from.(*os.File); ok {
				control(pipe, func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, bulkPipe) })
			}
		}
	}
}

// control reaches a descriptor without File.Fd, which would end its deadlines.
func control(file *os.File, fn func(fd uintptr)) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(fn)
	}
}

// pump copies one of the command's pipes.
type pump struct {
	pipe *os.File
	to   io.Writer
	done chan error
}

func startPump(pipe *os.File, to io.Writer) *pump {
	p := &pump{pipe, to, make(chan error, 1)}
	go func() { p.done <- copyStream(to, pipe) }()
	return p
}

// stop takes all that the command wrote, and reports whether another process still holds the pipe.
func (p *pump) stop(deadline time.Time) (held bool) {
	_ = p.pipe.SetReadDeadline(deadline)
	if <-p.done == nil {
		return false
	}
	// The deadline may have passed while we were slow, with the command's last words still in the pipe.
	var waiting int
	control(p.pipe, func(fd uintptr) {
		poll := []unix.PollFd{{Fd: int32(fd)}}
		_, _ = unix.Poll(poll, 0)
		held = poll[0].Revents&unix.POLLHUP == 0
		waiting, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ)
	})
	_ = p.pipe.SetReadDeadline(time.Time{})
	_, _ = io.CopyN(p.to, p.pipe, int64(waiting))
	return held
}
