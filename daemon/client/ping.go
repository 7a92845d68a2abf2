package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"

	"spillway/daemon/api"
)

// ErrNoDaemon means that nothing listens on the socket.
var ErrNoDaemon = errors.New("no daemon is running")

// ErrNoAnswer means that a daemon is there, and does not answer.
var ErrNoAnswer = errors.New("the daemon does not answer: run `spillway stop`, and the next command starts another")

// ErrOutdated means that the daemon was started from an earlier release. It would leave runs out of its answers, and out of an erasure.
var ErrOutdated = errors.New("the running daemon is from an earlier release: run `spillway stop`, or restart its unit")

// Ping returns nil once a daemon answers on a socket. It is ErrNoDaemon if nothing listens there, and ErrNoAnswer if ctx ends first.
func Ping(ctx context.Context, socket string) error {
	conn, err := dial(ctx, socket)
	if err == nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		err = askHealth(conn)
	}
	if err != nil && ctx.Err() != nil {
		return ErrNoAnswer
	}
	return translateHangUp(err)
}

func askHealth(conn net.Conn) error {
	if _, err := io.WriteString(conn, "GET /health HTTP/1.0\r\n\r\n"); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.Header.Get(api.ProtocolHeader) < api.Protocol {
		return ErrOutdated
	}
	return nil
}

func dial(ctx context.Context, socket string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("%w on %s: start one with `spillway serve`", ErrNoDaemon, socket)
	}
	return conn, err
}
