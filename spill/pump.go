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
// If serial is set it takes neither, and the maskers' buffers then stay small too.
func copyStream(to io.Writer, from io.Reader, serial bool) error {
	buffer := make([]byte, firstRead)
	for {
		n, err := from.Read(buffer)
		_, _ = to.Write(buffer[:n])
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !serial && n == firstRead && len(buffer) == firstRead {
			buffer = make([]byte, bulkRead)
			if pipe, ok := from.(*os.File); ok {
				withDescriptor(pipe, func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, bulkPipe) })
			}
		}
	}
}

// withDescriptor reaches a descriptor without File.Fd, which would end its deadlines.
func withDescriptor(file *os.File, fn func(fd uintptr)) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(fn)
	}
}

// pump copies one source to its stream.
type pump struct {
	from io.Reader
	to   io.Writer
	done chan error
}

func startPump(from io.Reader, to io.Writer, serial bool) *pump {
	p := &pump{from, to, make(chan error, 1)}
	go func() { p.done <- copyStream(to, from, serial) }()
	return p
}

// stop takes all that the command wrote to a pipe. It returns the pipe if another process still holds it.
func (p *pump) stop(deadline time.Time) (held *os.File) {
	pipe := p.from.(*os.File)
	_ = pipe.SetReadDeadline(deadline)
	if <-p.done == nil {
		return nil
	}
	// The deadline may have passed while we were slow, with the command's last words still in the pipe.
	var waiting int
	withDescriptor(pipe, func(fd uintptr) {
		poll := []unix.PollFd{{Fd: int32(fd)}}
		if _, _ = unix.Poll(poll, 0); poll[0].Revents&unix.POLLHUP == 0 {
			held = pipe
		}
		waiting, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ)
	})
	_ = pipe.SetReadDeadline(time.Time{})
	_, _ = io.CopyN(p.to, pipe, int64(waiting))
	return held
}
