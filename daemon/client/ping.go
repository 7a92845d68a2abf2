package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
)

// ErrNoDaemon means that nothing listens on the socket.
var ErrNoDaemon = errors.New("no daemon is running")

// ErrNoAnswer means that a daemon is there, and does not answer.
var ErrNoAnswer = errors.New("the daemon does not answer: run `spillway stop`, and the next command starts another")

// Ping returns nil once something answers on a socket. It is ErrNoDaemon if nothing
// listens there, and ErrNoAnswer if ctx ends first. Every check for a live daemon is this one.
func Ping(ctx context.Context, socket string) error {
	conn, err := dial(ctx, socket)
	if err == nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		if _, err = io.WriteString(conn, "GET /health HTTP/1.0\r\n\r\n"); err == nil {
			_, err = conn.Read(make([]byte, 1))
		}
	}
	if err != nil && ctx.Err() != nil {
		return ErrNoAnswer
	}
	return translateHangUp(err)
}

func dial(ctx context.Context, socket string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("%w on %s: start one with `spillway serve`", ErrNoDaemon, socket)
	}
	return conn, err
}
